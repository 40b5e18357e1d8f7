// Status messages: notices, banners, and the loading and error states.

import type { ComponentChildren, JSX } from "preact";

import type { ApiError } from "../api/client";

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

export function LoadError({ what, error }: { what: string; error: ApiError }): JSX.Element {
  // The service also answers 404 for something that the caller may not see.
  const signingInMayHelp = [401, 403, 404].includes(error.status);
  return (
    <Notice title={`Cannot show ${what}`} tone="bad">
      {error.message}{" "}
      {signingInMayHelp && (
        <>
          You can <a href="#/sign-in">sign in</a> with a token that may read it, or go to the{" "}
          <a href="#/">board</a>.
        </>
      )}
    </Notice>
  );
}
