// A call and its result, as one row.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { get, hrefOf } from "../api/client";
import type { Entry } from "../api/types";
import { preciseDuration } from "../format";
import { transcriptLink } from "../route";
import { Code } from "../text/Code";
import { Diff, diffLines } from "../text/Diff";
import { Markdown } from "../text/Markdown";
import { Output, withoutColours } from "../text/Output";
import { Fold } from "../ui/Fold";
import { Elapsed } from "../ui/StateMark";
import { useLoad } from "../ui/useLoad";
import { editsOf } from "./edits";
import type { RowProps } from "./rowProps";
import { Whole } from "./Whole";

export function Call({ entry, result: paired, place, running, isTarget }: RowProps): JSX.Element {
  // A result stands alone where its call is before the window.
  const [call, result] = entry.type === "tool_call" ? [entry, paired] : [undefined, entry];
  const name = call ? (call.content.split(": ")[0] ?? "") : "Result";
  const argument = call
    ? call.content.slice(name.length + 2)
    : withoutColours(entry.content.slice(0, 300));
  const took = call?.time && result?.time && Date.parse(result.time) - Date.parse(call.time);
  const asks = running && call?.tool?.kind === "ask";
  const status = result?.error
    ? "failed"
    : result
      ? "done"
      : asks
        ? "asking"
        : running
          ? "running"
          : "unanswered";
  const label = (
    <>
      <span class="mark" role="img" aria-label={status} title={status} />
      <span class="label">{name}</span>
      <span class="gist">{place.cwd ? argument.replaceAll(`${place.cwd}/`, "") : argument}</span>
      {call && !result?.error && <Changed call={call} />}
      {Boolean(result?.images) && <span class="chip">image</span>}
      {result?.error && <span class="verdict">failed</span>}
      <span class="took">
        {typeof took === "number"
          ? preciseDuration(took)
          : running && call?.time && <Elapsed since={call.time} />}
      </span>
    </>
  );
  return (
    <>
      <Fold class={`call ${status}`} label={label} startsOpen={isTarget || asks}>
        {() => (
          <>
            {call && (
              <Whole entry={call} workspace={place.workspace}>
                {(whole) => <Input call={whole} />}
              </Whole>
            )}
            {result && (
              <Whole entry={result} workspace={place.workspace}>
                {({ content, images }) =>
                  content.trim() ? (
                    <Output text={content} />
                  ) : (
                    !images && <p class="aside">No output</p>
                  )
                }
              </Whole>
            )}
          </>
        )}
      </Fold>
      {call && (call.subagent || call.tool?.kind === "agent") && (
        <Subagent call={call} place={place} />
      )}
    </>
  );
}

function Changed({ call }: { call: Entry }): JSX.Element | null {
  const lines = useMemo(() => editsOf(call).flatMap(diffLines), [call]);
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return lines.length === 0 || call.cut ? null : (
    <span class="changed">
      <span class="plus">+{count("+")}</span> <span class="minus">−{count("-")}</span>
    </span>
  );
}

interface Question {
  question: string;
  options?: (string | { label?: string; description?: string })[];
}

function Input({ call }: { call: Entry }): JSX.Element {
  const edits = useMemo(() => editsOf(call), [call]);
  if (edits.length > 0)
    return (
      <>
        {edits.map((edit) => (
          <Diff edit={edit} />
        ))}
      </>
    );
  const input = call.tool?.input ?? call.content;
  if (typeof input !== "object") return <Code text={`${input}`} />;
  const { cmd, command = cmd, plan, prompt, questions } = input as Record<string, unknown>;
  if (typeof command === "string") return <Code text={command} language="bash" />;
  const prose =
    plan ?? (call.tool?.kind === "agent" ? prompt : Array.isArray(questions) && asList(questions));
  if (typeof prose === "string") return <Markdown text={prose} />;
  return <Code text={JSON.stringify(input, null, 2)} language="json" />;
}

function asList(questions: (Question | null)[]): string {
  const lines = questions.flatMap((each) => [
    `\n**${each?.question}**\n`,
    ...[each?.options ?? []].flat().map((option) => {
      const parts = typeof option === "string" ? [option] : [option?.label, option?.description];
      return `- ${parts.filter(Boolean).join(": ")}`;
    }),
  ]);
  return lines.join("\n");
}

function Subagent({ call, place }: { call: Entry; place: RowProps["place"] }): JSX.Element | null {
  const { workspace, subagents } = place;
  const { value: id } = useLoad(async () => {
    if (call.subagent || !call.session || subagents === 0) return call.subagent;
    return (await get<Entry>(`${hrefOf(call.session, workspace)}/lines/${call.n}`)).subagent;
  }, [call, subagents]);
  return id ? (
    <a class="subagent" href={transcriptLink({ id, workspace })}>
      Open subagent →
    </a>
  ) : null;
}
