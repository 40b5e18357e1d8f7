// Tracks who the service takes this browser to be, and signs in and out.

import { effect, signal } from "@preact/signals";

import { replaceRoute } from "../route";
import { get, post, request, toApiError, token } from "./client";
import type { Identity, IssuedToken } from "./types";

const RETRY_DELAY_MS = 1000;
/** The key in `sessionStorage` of the page that this tab showed when it left for single sign-on. */
const RETURN_PAGE_KEY = "loggia.returnPage";

/** This is `undefined` until the service answers, and `null` if it requires a valid token. */
export const identity = signal<Identity | null | undefined>(undefined);
/** Why the last attempt to sign in, sign out or load the identity failed. */
export const authError = signal("");

/** Redeems sign-in links, and reloads the identity whenever the token changes. */
export async function trackIdentity(): Promise<void> {
  await redeemSignInLink();
  addEventListener("hashchange", () => void redeemSignInLink());
  effect(() => {
    // Reading the signal makes this effect run again when the token changes.
    void token.value;
    void refreshIdentity();
  });
}

/** If the URL is a sign-in link, `#code=<code>/<page>`, trades its one-time code for a token. */
async function redeemSignInLink(): Promise<void> {
  const [, code, page] = /^#code=([^/]*)(.*)/.exec(location.hash) ?? [];
  if (code === undefined) return;
  const returnPage = sessionStorage.getItem(RETURN_PAGE_KEY);
  sessionStorage.removeItem(RETURN_PAGE_KEY);
  replaceRoute(page ? `#${page}` : (returnPage ?? "#/"));
  try {
    const noToken = "";
    const issued = await post<IssuedToken>("/api/v1/sign-in", { code }, noToken);
    token.value = issued.token;
  } catch (error) {
    // Opening a used link again is harmless if this browser is already signed in.
    if (token.peek()) return;
    authError.value = toApiError(error).message;
    replaceRoute("#/sign-in");
  }
}

export async function refreshIdentity(): Promise<void> {
  const sentToken = token.peek();
  try {
    const me = await get<Identity>("/api/v1/me");
    if (sentToken !== token.peek()) return;
    // Setting the signal reloads every list of sessions, so skip that if nothing changed.
    if (JSON.stringify(me) !== JSON.stringify(identity.peek())) identity.value = me;
  } catch (error) {
    if (sentToken !== token.peek()) return;
    const { status, message } = toApiError(error);
    if (status === 401) {
      // Someone who sent no token needs the sign-in form, not an error.
      if (sentToken) authError.value = message;
      identity.value = null;
      return;
    }
    // A sign-out may just have failed too, and its warning says more than this does.
    authError.value ||= message;
    if (identity.peek() === undefined) setTimeout(refreshIdentity, RETRY_DELAY_MS);
  }
}

function pageAfterSignIn(): string {
  const { hash } = location;
  return hash.startsWith("#/") && !hash.startsWith("#/sign-in") ? hash : "#/";
}

/** Leaves for the identity provider, which sends the browser back to a sign-in link. */
export function startSingleSignOn(): void {
  sessionStorage.setItem(RETURN_PAGE_KEY, pageAfterSignIn());
  location.assign("/api/v1/sign-in/oidc");
}

/** Checks a pasted token with the service, and saves it if it works. */
export async function signIn(pasted: string): Promise<void> {
  const pastedToken = pasted.trim();
  try {
    // Encoding keeps stray characters from making the header invalid.
    await request("/api/v1/me", {}, encodeURIComponent(pastedToken));
    authError.value = "";
    token.value = pastedToken;
    replaceRoute(pageAfterSignIn());
  } catch (error) {
    authError.value = toApiError(error).message;
  }
}

/** Forgets the token. The service revokes it too, if it was issued by signing in. */
export async function signOut(): Promise<void> {
  const id = identity.peek()?.actor ?? "ID";
  const oldToken = token.peek();
  authError.value = "";
  token.value = "";
  try {
    await post("/api/v1/sign-out", {}, oldToken);
  } catch (error) {
    // A token that has expired or was revoked already gives no access.
    if (toApiError(error).status === 401) return;
    authError.value = `Signed out here, but the token was not revoked; run \`loggia token revoke ${id}\`.`;
    replaceRoute("#/sign-in");
  }
}
