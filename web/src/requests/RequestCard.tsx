// What a waiting session asks, with the means to answer it or the reason why there are none.

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { identity } from "../api/identity";
import type { SessionRequest, Summary } from "../api/types";
import { Revealed } from "../text/Revealed";
import { Banner } from "../ui/Notice";
import { AnswerButtons } from "./AnswerButtons";
import { isRecord } from "./inputFields";
import { answerOf, type Draft, EMPTY_DRAFT, QuestionField } from "./QuestionField";
import { RequestContent } from "./RequestContent";

const HEADINGS: Record<string, string> = {
  permission: "Asks permission",
  question: "Asks you",
  plan: "Proposes a plan",
};

export function RequestCard({ session }: { session: Summary }): JSX.Element | null {
  const { request } = session;
  if (!request) return null;
  // The key gives each request a fresh form, so nothing meant for one can reach the next.
  return <Card key={request.id} session={session} request={request} />;
}

function whyNotAnswerable({ workspace }: Summary, request: SessionRequest): JSX.Element | null {
  if (workspace) return <>This session is in a workspace, so answer it at its node.</>;
  if (!request.answerable) return <>loggia cannot pass an answer on, so answer at the terminal.</>;
  if (identity.value?.mayAnswer) return null;
  return (
    <>
      To answer here, <a href="#/sign-in">sign in</a> with an answer token.
    </>
  );
}

function Card({ session, request }: { session: Summary; request: SessionRequest }): JSX.Element {
  const { kind, tool, cut, questions = [] } = request;
  const [drafts, setDrafts] = useState(new Map<string, Draft>());
  // The board renders often, and Preact skips an element that it has already rendered.
  const content = useMemo(() => <RequestContent request={request} />, [request]);
  const whyNot = whyNotAnswerable(session, request);
  const sources = isRecord(tool?.input) ? [tool.input.questions].flat() : [];
  const answers = Object.fromEntries(
    questions.map(({ question }) => [question, answerOf(drafts.get(question))]),
  );
  return (
    <section
      class="request"
      role="group"
      aria-label="Request"
      aria-description={session.title ?? session.id}
    >
      <p class="asks">
        <strong>{HEADINGS[kind] ?? "Asks you"}</strong>{" "}
        {tool && (
          <code>
            <Revealed text={tool.name} />
          </code>
        )}
      </p>
      {content}
      {questions.map((question, index) => (
        <QuestionField
          question={question}
          source={sources.length === questions.length ? sources[index] : undefined}
          draft={drafts.get(question.question) ?? EMPTY_DRAFT}
          onChange={
            whyNot || cut
              ? undefined
              : (draft) => setDrafts((old) => new Map(old).set(question.question, draft))
          }
        />
      ))}
      {cut && (
        <Banner tone="warn">
          This request is too large to show whole{!whyNot && ", so here it can only be denied"}.
        </Banner>
      )}
      {whyNot ? (
        <p class="muted">{whyNot}</p>
      ) : (
        <AnswerButtons href={session.href} request={request} answers={answers} />
      )}
    </section>
  );
}
