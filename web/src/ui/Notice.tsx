// Status messages: notices, banners, and the loading and error states.

import type { ComponentChildren, JSX } from "preact";

import type { ApiError } from "../api/client";
import { identity } from "../api/identity";
import { isTemporary } from "../api/retry";

interface Props {
  tone?: "bad" | "warn";
  children: ComponentChildren;
}

/** A message that is shown instead of a view. */
export function Notice({ title, tone, children }: Props & { title: string }): JSX.Element {
  return (
    <div class={`notice ${tone ?? ""}`} role="status">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** A message that is shown above a view. */
export function Banner({ tone, children }: Props): JSX.Element {
  return (
    <p class={`banner ${tone ?? ""}`} role="status">
      {children}
    </p>
  );
}

export function Loading({ what }: { what: string }): JSX.Element {
  return (
    <p class="loading" role="status">
      Loading {what}…
    </p>
  );
}

/** Says that a page has only what a caller without a token may read. */
export function SignedOutBanner({ what }: { what: string }): JSX.Element | null {
  const me = identity.value;
  if (me?.role || me?.demo) return null;
  return (
    <Banner>
      You are not signed in, so only registered sessions are {what}. <a href="#/sign-in">Sign in</a>{" "}
      to see them all.
    </Banner>
  );
}

function mayBeHiddenFromUser({ status }: ApiError): boolean {
  const me = identity.value;
  if (status === 401) return true;
  if (status === 403) return me?.role !== "admin";
  // The service also answers 404 for something that the caller may not see.
  return status === 404 && !me?.demo && me?.role !== "admin" && !(me?.role && me.readsApi);
}

export function LoadError({ what, error }: { what: string; error: ApiError }): JSX.Element {
  const signingInMayHelp = mayBeHiddenFromUser(error);
  return (
    <Notice title={`Cannot show ${what}`} tone="bad">
      {error.message} {isTemporary(error) && "This page keeps trying."}
      {signingInMayHelp && (
        <>
          You can <a href="#/sign-in">sign in</a> with a token that may read it, or go to the{" "}
          <a href="#/">board</a>.
        </>
      )}
    </Notice>
  );
}
