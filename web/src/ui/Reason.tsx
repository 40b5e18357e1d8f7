// Says in a line or two why a session needs attention, above its entries.

import type { JSX } from "preact";

import type { SessionRequest, Summary } from "../api/types";
import { Revealed } from "../text/Revealed";

const MAX_QUESTION_LENGTH = 200;

function describe({ kind, text, questions = [] }: SessionRequest, reason: string): string {
  if (kind === "plan")
    return `Proposes a plan: ${/[^\s#*>-].*/.exec(text)?.[0].slice(0, MAX_QUESTION_LENGTH) ?? ""}`;
  if (kind !== "question") return reason;
  // A long question gives its background first, and asks at the end.
  const question = [...(questions[0]?.question ?? text).replace(/\s*\n\s*/g, " ")];
  const end = question.slice(-MAX_QUESTION_LENGTH).join("");
  return question.length > MAX_QUESTION_LENGTH ? `…${end.replace(/^\S* /, "")}` : end;
}

export function Reason({ session }: { session: Summary }): JSX.Element | null {
  const { reason, request, state } = session;
  if (!reason) return null;
  // The reason quotes the request, so it must not show a command any differently.
  return (
    <p class={`reason ${state}`}>
      {request ? (
        <Revealed text={describe(request, reason)} prose={request.kind !== "permission"} />
      ) : (
        reason
      )}
    </p>
  );
}
