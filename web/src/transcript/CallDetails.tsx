// The body of a tool call's row: its input or its diffs, and its output.

import type { ComponentChildren, JSX } from "preact";

import type { Entry } from "../api/types";
import { Diff } from "../text/Diff";
import { Output } from "../text/Output";
import { FullEntry } from "./FullEntry";
import type { EntryOrigin } from "./origin";
import { ToolInput } from "./ToolInput";

interface Props {
  call?: Entry;
  result?: Entry;
  origin: EntryOrigin;
}

/** A result's edits are what the harness did, so they win over those that the call asked for. */
export function entryWithEdits(call?: Entry, result?: Entry): Entry | undefined {
  return [result, call].find((entry) => entry?.edits?.length);
}

export function CallDetails({ call, result, origin }: Props): JSX.Element {
  const { workspace, cwd } = origin;
  const edited = entryWithEdits(call, result);
  // A command can edit files too, and its diffs do not say what else it ran.
  const showsInput = !edited || call?.tool?.kind !== "edit";
  const renderDiffs = ({ edits = [] }: Entry): ComponentChildren =>
    edits.map((edit) => <Diff edit={edit} workspace={workspace} cwd={cwd} />);
  return (
    <>
      {edited && result?.error && <p class="note">The call failed, so this edit was not made.</p>}
      {edited && !result && <p class="note">This is the edit that the call asked for.</p>}
      {call && (showsInput || edited === call) && (
        <FullEntry entry={call} workspace={workspace}>
          {(fullCall) => (
            <>
              {showsInput && <ToolInput call={fullCall} />}
              {edited === call && renderDiffs(fullCall)}
            </>
          )}
        </FullEntry>
      )}
      {result && (
        <FullEntry entry={result} workspace={workspace}>
          {(fullResult) => (
            <>
              {edited === result && renderDiffs(fullResult)}
              {renderOutput(fullResult)}
            </>
          )}
        </FullEntry>
      )}
    </>
  );
}

function renderOutput({ content, images }: Entry): ComponentChildren {
  if (content.trim()) return <Output text={content} />;
  return images ? null : <p class="note">No output</p>;
}
