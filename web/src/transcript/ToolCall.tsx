// Shows a tool call and its result as one collapsible row.

import type { ComponentChildren, JSX } from "preact";

import { get, transcriptPath } from "../api/client";
import type { Entry } from "../api/types";
import { findSession } from "../board/sessions";
import { formatPreciseDuration, pluralize } from "../format";
import { transcriptLink } from "../route";
import { DiffStat } from "../text/DiffStat";
import { Revealed } from "../text/Revealed";
import { Collapsible } from "../ui/Collapsible";
import { Elapsed } from "../ui/Elapsed";
import { useLoad } from "../ui/useLoad";
import { CallDetails, entryWithEdits } from "./CallDetails";
import type { EntryOrigin } from "./origin";
import { preview } from "./preview";
import { isPointedOut, type RowProps } from "./rowProps";

interface CallAndResult {
  call?: Entry;
  result?: Entry;
  running: boolean;
}

type CallStatus = "failed" | "done" | "asking" | "running" | "unanswered";

function statusOf({ call, result, running }: CallAndResult): CallStatus {
  if (result) return result.error ? "failed" : "done";
  if (!running) return "unanswered";
  return call?.tool?.kind === "ask" ? "asking" : "running";
}

/** Returns how long the call took, or how long it has been running. */
function renderDuration({ call, result, running }: CallAndResult): ComponentChildren {
  if (!call?.time) return null;
  if (result?.time) return formatPreciseDuration(Date.parse(result.time) - Date.parse(call.time));
  return running ? <Elapsed since={call.time} /> : null;
}

/** Splits a call's content, which has the form `<tool name>: <main argument>`. */
function nameAndArgument(entry: Entry): { name: string; argument: string } {
  if (entry.type !== "tool_call") return { name: "Result", argument: preview(entry.content) };
  const separator = ": ";
  const name = entry.content.split(separator)[0] ?? "";
  return { name, argument: entry.content.slice(name.length + separator.length) };
}

export function ToolCall(props: RowProps): JSX.Element {
  const { entry, origin, running, target } = props;
  // A result has a row of its own when its call is earlier than the loaded entries.
  const call = entry.type === "tool_call" ? entry : undefined;
  const result = call ? props.result : entry;
  const status = statusOf({ call, result, running });
  const { name, argument } = nameAndArgument(entry);
  const shortArgument = origin.cwd ? argument.replaceAll(`${origin.cwd}/`, "") : argument;
  const edits = result?.error ? [] : (entryWithEdits(call, result)?.edits ?? []);
  // A running call may be waiting for permission, so its hidden characters are marked.
  const label = (
    <>
      <span class="status-icon" role="img" aria-label={status} title={status} />
      <span class="label">{name}</span>
      <span class="preview">
        {running ? <Revealed text={shortArgument.replace(/\s*\n\s*/g, " ")} /> : shortArgument}
      </span>
      {edits.length > 1 && <span class="chip">{pluralize(edits.length, "file")}</span>}
      {edits.length > 0 && <DiffStat edits={edits} />}
      {Boolean(result?.images) && <span class="chip">image</span>}
      {result?.error && <span class="failed-label">failed</span>}
      <span class="number">{renderDuration({ call, result, running })}</span>
    </>
  );
  return (
    <>
      <Collapsible
        class={`call ${status}`}
        label={label}
        startsOpen={(isPointedOut(props) && target) || status === "asking"}
      >
        {() => <CallDetails call={call} result={result} origin={origin} />}
      </Collapsible>
      {call && (call.subagent || call.tool?.kind === "agent") && (
        <SubagentLink call={call} origin={origin} />
      )}
    </>
  );
}

function SubagentLink({ call, origin }: { call: Entry; origin: EntryOrigin }): JSX.Element | null {
  const { workspace, subagentCount, subagents } = origin;
  const { value: id } = useLoad(async () => {
    if (call.subagent || !call.session || subagentCount === 0) return call.subagent;
    // A subagent's transcript can appear after the call was loaded, so fetch the call again.
    const latest = await get<Entry>(`${transcriptPath(call.session, workspace)}/lines/${call.n}`);
    return latest.subagent;
  }, [call, subagentCount]);
  // A call can name a subagent whose file was never written, or has been deleted.
  const existing = origin.isOneTranscript
    ? subagents
    : findSession(call.session ?? "", workspace)?.subagents;
  if (!id || existing?.includes(id) === false) return null;
  return (
    <a class="subagent" href={transcriptLink({ id, workspace })}>
      Open subagent →
    </a>
  );
}
