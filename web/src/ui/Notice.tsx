import type { ComponentChildren, JSX } from "preact";

import type { Refusal } from "../api/client";

interface Props {
  tone?: "bad" | "warn";
  children: ComponentChildren;
}

/** Takes a view's place. */
export function Notice({ title, tone, children }: Props & { title: string }): JSX.Element {
  return (
    <div class={`notice ${tone ?? ""}`} role="status">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** Stands above a view. */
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

export function Refused({ what, refusal }: { what: string; refusal: Refusal }): JSX.Element {
  return (
    <Notice title={`Cannot show ${what}`} tone="bad">
      {refusal.message}{" "}
      {[401, 403, 404].includes(refusal.status) && (
        <>
          You can <a href="#/sign-in">sign in</a> with a token that may read it, or go to the{" "}
          <a href="#/">board</a>.
        </>
      )}
    </Notice>
  );
}
