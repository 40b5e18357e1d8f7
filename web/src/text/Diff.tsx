// Shows an edit to a file as a highlighted diff.

import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import type { Edit } from "../api/types";
import { formatBytes, pluralize } from "../format";
import { relativePath } from "../paths";
import { FileLink } from "../ui/FileLink";
import { highlight } from "./Code";
import { DiffStat } from "./DiffStat";
import { type PatchLine, patchLines } from "./patchLines";
import { Revealed } from "./Revealed";

const INITIAL_LINE_LIMIT = 400;
const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed" };

interface Props {
  edit: Edit;
  workspace: string | undefined;
  /** The path is shown relative to this folder. */
  cwd?: string;
  /** Shows every line and every hidden character, for an edit that is yet to be allowed. */
  exact?: boolean;
}

type RenderText = (text: string) => ComponentChildren;

function renderLine(line: PatchLine, numbered: boolean, renderText: RenderText): JSX.Element {
  if (line.sign === "@") return <div class="gap">⋯ {renderText(line.text)}</div>;
  return (
    <div class={LINE_CLASSES[line.sign]}>
      {numbered && <span class="line-number">{line.oldNumber}</span>}
      {numbered && <span class="line-number">{line.newNumber}</span>}
      <span class="sign">{line.sign}</span>
      <span class="line-text">{renderText(line.text)}</span>
    </div>
  );
}

function Lines({ lines, renderText }: { lines: PatchLine[]; renderText: RenderText }): JSX.Element {
  const largestNumber = lines.reduce(
    (largest, line) => Math.max(largest, line.oldNumber ?? 0, line.newNumber ?? 0),
    0,
  );
  return (
    <div class="lines" tabIndex={0} style={{ "--digits": `${String(largestNumber).length}` }}>
      {lines.map((line) => renderLine(line, largestNumber > 0, renderText))}
    </div>
  );
}

export function Diff({ edit, workspace, cwd, exact }: Props): JSX.Element {
  const { path, action, patch, removed, cut } = edit;
  const lines = useMemo(() => patchLines(patch, { keepCarriageReturns: exact }), [patch, exact]);
  const [limit, setLimit] = useState(exact ? Infinity : INITIAL_LINE_LIMIT);
  // Preact skips an element that it has already rendered, so the lines are highlighted only once.
  const shownLines = useMemo(() => {
    const renderText: RenderText = (text) =>
      exact ? <Revealed text={text} /> : highlight(text, path.split(".").at(-1));
    return <Lines lines={lines.slice(0, limit)} renderText={renderText} />;
  }, [lines, limit, path, exact]);
  return (
    <figure class="diff">
      <figcaption>
        {exact ? (
          <Revealed text={path} />
        ) : (
          <FileLink path={path} workspace={workspace}>
            {relativePath(path, cwd)}
          </FileLink>
        )}
        {action === "create" && <span class="chip">created</span>}
        {action === "delete" && <span class="chip">deleted</span>}
        {removed === undefined && <span class="chip">old content unknown</span>}
        <DiffStat edits={[edit]} />
      </figcaption>
      {lines.length > 0 && shownLines}
      {lines.length > limit && (
        <button onClick={() => setLimit(limit * 3)}>
          Show more ({pluralize(lines.length - limit, "line")} left)
        </button>
      )}
      {cut !== undefined && (
        <p class="note">
          This diff was shortened from {formatBytes(cut)}. The counts cover all of it.
        </p>
      )}
    </figure>
  );
}
