// Tracks who the service takes this browser to be, and signs in and out.

import { effect, signal } from "@preact/signals";

import { replaceRoute } from "../route";
import { storedSignal } from "../storage";
import { get, request, toApiError, token } from "./client";
import type { Identity, IssuedToken } from "./types";

const RETRY_DELAY_MS = 1000;

/** This is `undefined` until the service answers, and `null` if it requires a valid token. */
export const identity = signal<Identity | null | undefined>(undefined);
/** Why the last attempt to sign in, sign out or load the identity failed. */
export const authError = signal("");
/**
 * The id of the token that a sign-in link issued. Signing out revokes it, but not a pasted token.
 */
const issuedTokenId = storedSignal("tokenId");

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
  replaceRoute(`#${page || "/"}`);
  try {
    const init = {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ code }),
    };
    const noToken = "";
    const response = await request("/api/v1/sign-in", init, noToken);
    const issued: IssuedToken = await response.json();
    issuedTokenId.value = issued.id;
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
    authError.value = message;
    if (identity.peek() === undefined) setTimeout(refreshIdentity, RETRY_DELAY_MS);
  }
}

/** Checks a pasted token with the service, and saves it if it works. */
export async function signIn(pasted: string): Promise<void> {
  const pastedToken = pasted.trim();
  try {
    // Encoding keeps stray characters from making the header invalid.
    await request("/api/v1/me", {}, encodeURIComponent(pastedToken));
    authError.value = "";
    issuedTokenId.value = "";
    token.value = pastedToken;
    replaceRoute(location.hash.startsWith("#/sign-in") ? "#/" : location.hash);
  } catch (error) {
    authError.value = toApiError(error).message;
  }
}

export async function signOut(): Promise<void> {
  const me = identity.peek();
  const oldToken = token.peek();
  const id = issuedTokenId.peek();
  authError.value = "";
  issuedTokenId.value = "";
  token.value = "";
  if (!me || !id) return;
  try {
    await request(`/admin/orgs/${me.org}/tokens/${id}`, { method: "DELETE" }, oldToken);
  } catch {
    authError.value = `Signed out here, but the token was not revoked; run \`loggia token revoke ${id}\`.`;
  }
}
