// Shows all that a request would allow: its command or plan, its diffs, and the rest of its input.

import type { JSX } from "preact";

import type { SessionRequest } from "../api/types";
import { Diff } from "../text/Diff";
import { Revealed } from "../text/Revealed";
import { Fields } from "./Fields";
import { remainingFields } from "./inputFields";
import { Plan } from "./Plan";

export function RequestContent({ request }: { request: SessionRequest }): JSX.Element {
  const { kind, text, tool, edits = [], questions = [] } = request;
  const fields = remainingFields(request);
  const shownElsewhere = [
    tool?.name,
    ...edits.map(({ path }) => path),
    ...questions.map(({ question }) => question),
  ];
  const showsText = text !== "" && !shownElsewhere.includes(text);
  // The text usually repeats one field, which then only lends it its name.
  const textField = showsText ? fields.find(([, value]) => value === text) : undefined;
  const isProse = kind === "question";
  return (
    <>
      {showsText && kind === "plan" && <Plan text={text} />}
      {showsText && kind !== "plan" && (
        <div>
          {textField && !isProse && (
            <p class="field-name">
              <Revealed text={textField[0]} />
            </p>
          )}
          <pre class={isProse ? "code prose" : "code"}>
            <Revealed text={text} prose={isProse} />
          </pre>
        </div>
      )}
      {edits.map((edit) => (
        <Diff edit={edit} workspace={undefined} exact />
      ))}
      <Fields fields={fields.filter((field) => field !== textField)} />
    </>
  );
}
