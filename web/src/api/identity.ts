// Who this browser is to the service, and signing in and out.

import { effect, signal } from "@preact/signals";

import { stored } from "../preferences";
import { replace } from "../route";
import { asRefusal, get, request, token } from "./client";
import type { Identity, IssuedToken } from "./types";

/** `undefined` until the service answers, and `null` where it wants a token. */
export const identity = signal<Identity | null | undefined>(undefined);
/** Why the last attempt to be known failed. */
export const problem = signal("");
/** The id of a token that a link made for this browser, which signing out revokes. */
const ownTokenId = stored("tokenId");

export async function start(): Promise<void> {
  await redeemLink();
  addEventListener("hashchange", () => void redeemLink());
  effect(() => {
    void token.value;
    void identify();
  });
}

async function redeemLink(): Promise<void> {
  const [, code, page] = /^#code=([^/]*)(.*)/.exec(location.hash) ?? [];
  if (code === undefined) return;
  replace(`#${page || "/"}`);
  try {
    const init = {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ code }),
    };
    const issued: IssuedToken = await (await request("/api/v1/sign-in", init, "")).json();
    ownTokenId.value = issued.id;
    token.value = issued.token;
  } catch (error) {
    // A link that is opened twice is no trouble to a browser that it signed in.
    if (token.peek()) return;
    problem.value = asRefusal(error).message;
    replace("#/sign-in");
  }
}

export async function identify(): Promise<void> {
  const asked = token.peek();
  try {
    const me = await get<Identity>("/api/v1/me");
    if (asked === token.peek() && JSON.stringify(me) !== JSON.stringify(identity.peek())) {
      identity.value = me;
    }
  } catch (error) {
    const { status, message } = asRefusal(error);
    if (asked !== token.peek()) return;
    if (status !== 401 || asked) problem.value = message;
    if (status === 401) identity.value = null;
    else if (identity.peek() === undefined) setTimeout(identify, 1000);
  }
}

export async function signIn(pasted: string): Promise<void> {
  try {
    await request("/api/v1/me", {}, encodeURIComponent(pasted.trim()));
    problem.value = "";
    ownTokenId.value = "";
    token.value = pasted.trim();
    replace(location.hash.startsWith("#/sign-in") ? "#/" : location.hash);
  } catch (error) {
    problem.value = asRefusal(error).message;
  }
}

export async function signOut(): Promise<void> {
  const [me, leaving, id] = [identity.peek(), token.peek(), ownTokenId.peek()];
  problem.value = "";
  ownTokenId.value = "";
  token.value = "";
  if (me && id) {
    await request(`/admin/orgs/${me.org}/tokens/${id}`, { method: "DELETE" }, leaving).catch(() => {
      problem.value = `Signed out here, but the token was not revoked; run \`loggia token revoke ${id}\`.`;
    });
  }
}
