// Tracks who the service takes this browser to be, and signs in and out.

import { effect, signal } from "@preact/signals";

import { replaceRoute, route } from "../route";
import { setWarning } from "../warnings";
import { get, post, request, toApiError, token } from "./client";
import { Retry } from "./retry";
import { pageBeforeSignIn, saveReturnPage, takeReturnPage } from "./returnPage";
import type { Identity, IssuedToken } from "./types";

/** A sign-in link ends in `#code=<code>/<page>`, where the page is optional. */
const SIGN_IN_FRAGMENT = /#code=([^/]*)(.*)/;

/** This is `undefined` until the service answers, and `null` if it requires a valid token. */
export const identity = signal<Identity | null | undefined>(undefined);
/** Why the last attempt to sign in failed. */
export const authError = signal("");
/** Why the last request for the identity failed. */
export const identityError = signal("");
const retry = new Retry();
let pageAtSignOut: string | undefined;

/** Redeems sign-in links, and reloads the identity whenever the token changes. */
export async function trackIdentity(): Promise<void> {
  endEachReplacedToken();
  await redeemLinkInAddress();
  addEventListener("hashchange", () => void redeemLinkInAddress());
  token.subscribe(() => void refreshIdentity());
  effect(() => {
    // Reading the route makes this effect run again on every page.
    void route.value;
    const isSignedOut = identity.value !== undefined && !identity.value?.role;
    if (isSignedOut && location.hash !== pageAtSignOut) saveReturnPage();
  });
  // The identity lists the workspaces, and no stream reports a new one.
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) void refreshIdentity();
  });
}

/** Signing out, and signing in again, only change the token. Every tab then does the rest here. */
function endEachReplacedToken(): void {
  let previous = token.peek();
  token.subscribe((current) => {
    if (current === previous) return;
    if (previous) void revoke(previous, identity.peek()?.actor);
    // The page that the last user was on is not one that the next user asked for.
    pageAtSignOut = previous ? location.hash : undefined;
    previous = current;
    // What the old token could read goes at once, even if the service does not answer.
    identity.value = undefined;
    identityError.value = "";
  });
}

async function redeemLinkInAddress(): Promise<void> {
  const [, code, page] = SIGN_IN_FRAGMENT.exec(location.hash) ?? [];
  if (code === undefined) return;
  const returnPage = takeReturnPage();
  replaceRoute(page ? `#${page}` : returnPage);
  try {
    await redeem(code);
  } catch (error) {
    // Opening a used link again is harmless if this browser is already signed in.
    if (token.peek()) return;
    authError.value = toApiError(error).message;
    replaceRoute("#/sign-in");
  }
}

/** Trades a link's one-time code for a token. */
async function redeem(code: string): Promise<void> {
  const noToken = "";
  const issued = await post<IssuedToken>("/api/v1/sign-in", { code }, noToken);
  token.value = issued.token;
}

/** The service revokes only a token that was issued by signing in, since others may be shared. */
async function revoke(oldToken: string, id = "ID", attempts = new Retry()): Promise<void> {
  const error = await post("/api/v1/sign-out", {}, oldToken).then(() => undefined, toApiError);
  // A token that has expired or was revoked already gives no access.
  const isGone = !error || error.status === 401;
  // The token itself is not stored for later, because the next user of the browser could take it.
  const warning =
    "This browser has forgotten its token, but the token was not revoked. If this warning stays, " +
    `run \`loggia token revoke ${id}\`.`;
  setWarning(`token ${id}`, isGone ? "" : warning);
  attempts.after(error, () => void revoke(oldToken, id, attempts));
}

export async function refreshIdentity(): Promise<void> {
  const sentToken = token.peek();
  try {
    const me = await get<Identity>("/api/v1/me");
    if (sentToken !== token.peek()) return;
    retry.after(undefined, refreshIdentity);
    if (JSON.stringify(me) !== JSON.stringify(identity.peek())) identity.value = me;
  } catch (thrown) {
    if (sentToken !== token.peek()) return;
    const error = toApiError(thrown);
    retry.after(error, refreshIdentity);
    identityError.value = error.message;
    if (error.status !== 401 && error.status !== 403) return;
    // Someone who sent no token needs the sign-in form, not an error.
    if (sentToken) authError.value = error.message;
    identity.value = null;
  }
}

/** Leaves for the identity provider, which sends the browser back to a sign-in link. */
export function startSingleSignOn(): void {
  saveReturnPage();
  location.assign("/api/v1/sign-in/oidc");
}

/** Signs in with a pasted token or sign-in link, if the service accepts it. */
export async function signIn(pasted: string): Promise<void> {
  const text = pasted.trim();
  const [, code, page] = SIGN_IN_FRAGMENT.exec(text) ?? [];
  try {
    if (code !== undefined) {
      await redeem(code);
    } else {
      // Encoding keeps stray characters from making the header invalid.
      await request("/api/v1/me", {}, encodeURIComponent(text));
      token.value = text;
    }
    authError.value = "";
    takeReturnPage();
    replaceRoute(page ? `#${page}` : pageBeforeSignIn());
  } catch (error) {
    authError.value = toApiError(error).message;
  }
}

export function signOut(): void {
  authError.value = "";
  token.value = "";
}
