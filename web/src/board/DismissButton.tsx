// The button that marks a session as ended, for one whose harness left without saying so.

import type { JSX } from "preact";

import { identity } from "../api/identity";
import type { Summary } from "../api/types";
import { usePost } from "../ui/usePost";

export function DismissButton({ session }: { session: Summary }): JSX.Element | null {
  const { href, state, process, workspace } = session;
  const { isSending, error, send } = usePost(`${href}/close`);
  if (state === "ended" || process || workspace || !identity.value?.mayAnswer) return null;
  return (
    <span class="dismiss">
      <button
        title="Count this session as ended until its next entry"
        disabled={isSending}
        onClick={() => void send({})}
      >
        Dismiss
      </button>
      {error && (
        <span class="error-text" role="alert">
          {error}
        </span>
      )}
    </span>
  );
}
