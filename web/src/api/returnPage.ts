// Remembers the page that the user wanted when they had to sign in.

import { effect } from "@preact/signals";

import { route } from "../route";
import { storedSignal } from "../storage";

/** A sign-in link lasts this long. */
const KEPT_FOR_MS = 3_600_000;

/** A time and a fragment. It is stored, because a sign-in link usually opens in a new tab. */
const saved = storedSignal("returnPage");
let lastPage = "#/";

effect(() => {
  const isSignIn = route.value.path[0] === "sign-in";
  if (location.hash.startsWith("#/") && !isSignIn) lastPage = location.hash;
});

/** Returns the page that this tab last showed, other than the sign-in form. */
export function pageBeforeSignIn(): string {
  return lastPage;
}

export function saveReturnPage(): void {
  // The words of a hit come from a transcript, so they are not stored.
  saved.value = `${Date.now()} ${lastPage.replace(/&find=[^&]*/, "")}`;
}

export function takeReturnPage(): string {
  const [time, page = lastPage] = saved.peek().split(" ");
  saved.value = "";
  return Date.now() - Number(time) < KEPT_FOR_MS ? page : lastPage;
}
