// The buttons that allow or deny a request, and the box for a denial's reason.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";

import type { Answer, SessionRequest } from "../api/types";
import { usePost } from "../ui/usePost";
import { useSettled } from "./useSettled";

interface Props {
  /** The path of the request's transcript. */
  href: string;
  request: SessionRequest;
  /** The answer to each question, which is empty if the user has given none yet. */
  answers: Record<string, string>;
}

export function AnswerButtons({ href, request, answers }: Props): JSX.Element {
  const [reason, setReason] = useState("");
  const [wasSent, setWasSent] = useState(false);
  const { isSending, error, send } = usePost(`${href}/answer`);
  const allowRef = useRef<HTMLButtonElement>(null);
  const { isSettled, checkNow } = useSettled(allowRef);
  const isLocked = isSending || wasSent;

  const answer = async (body: Omit<Answer, "request">): Promise<void> =>
    setWasSent(await send({ request: request.id, ...body }));
  const allow = (): void => {
    if (checkNow()) void answer({ decision: "allow", answers });
  };
  const deny = (event: Event): void => {
    event.preventDefault();
    void answer({ decision: "deny", message: reason.trim() || undefined });
  };
  return (
    <>
      {/* Deny is the form's only submit button, so Enter in the reason's box never allows. */}
      <form class="answer" onSubmit={deny}>
        {!request.cut && (
          <button
            type="button"
            class="primary"
            ref={allowRef}
            disabled={isLocked || !isSettled || Object.values(answers).includes("")}
            onClick={allow}
          >
            Allow
          </button>
        )}
        <button disabled={isLocked}>Deny</button>
        <input
          type="text"
          aria-label="Reason for denying"
          placeholder="Reason for denying (optional)"
          autocomplete="off"
          readOnly={isLocked}
          value={reason}
          onInput={({ currentTarget }) => setReason(currentTarget.value)}
        />
      </form>
      {error && (
        <p class="banner bad" role="alert">
          {error}
        </p>
      )}
      {wasSent && <p role="status">The answer was sent.</p>}
    </>
  );
}
