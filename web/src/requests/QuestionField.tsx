// One question of a request, with its options and a box for any other answer.

import type { JSX } from "preact";
import { useId } from "preact/hooks";

import type { Question } from "../api/types";
import { Revealed } from "../text/Revealed";
import { Fields } from "./Fields";
import { fieldsExcept, recordsIn } from "./inputFields";

/** What the user has chosen and typed so far. */
export interface Draft {
  chosen: string[];
  typed: string;
}

export const EMPTY_DRAFT: Draft = { chosen: [], typed: "" };

export function answerOf({ chosen, typed }: Draft = EMPTY_DRAFT): string {
  return [...chosen, typed.trim()].filter(Boolean).join(", ");
}

interface Props {
  question: Question;
  /** The question as the tool's input has it, which may say more about it and its options. */
  source: unknown;
  draft: Draft;
  /** Without this, the question is only shown. */
  onChange?: (draft: Draft) => void;
}

export function QuestionField({ question, source, draft, onChange }: Props): JSX.Element {
  const { options, multiple } = question;
  const groupName = useId();
  const choose = (option: string, checked: boolean): void => {
    const isChosen = (other: string): boolean =>
      other === option ? checked : draft.chosen.includes(other);
    onChange?.(
      multiple ? { ...draft, chosen: options.filter(isChosen) } : { chosen: [option], typed: "" },
    );
  };
  const renderOption = (option: string): JSX.Element => {
    const details = recordsIn(source, "options").find(({ label }) => label === option);
    const description = typeof details?.description === "string" ? details.description : undefined;
    const shownNames = description === undefined ? ["label"] : ["label", "description"];
    return (
      <>
        <label class="option">
          <input
            type={multiple ? "checkbox" : "radio"}
            name={groupName}
            disabled={!onChange}
            checked={draft.chosen.includes(option)}
            onChange={({ currentTarget }) => choose(option, currentTarget.checked)}
          />
          <span>
            <Revealed text={option} prose />{" "}
            {description && (
              <small>
                <Revealed text={description} prose />
              </small>
            )}
          </span>
        </label>
        <Fields fields={fieldsExcept(details, shownNames)} />
      </>
    );
  };
  return (
    <fieldset class="question">
      <legend>
        <Revealed text={question.question} prose />
      </legend>
      <Fields fields={fieldsExcept(source, ["question", "options", "multiSelect"])} />
      {options.map(renderOption)}
      {onChange && (
        <input
          type="text"
          aria-label="Your own answer"
          placeholder="Your own answer"
          autocomplete="off"
          value={draft.typed}
          onInput={({ currentTarget }) =>
            onChange({ chosen: multiple ? draft.chosen : [], typed: currentTarget.value })
          }
        />
      )}
    </fieldset>
  );
}
