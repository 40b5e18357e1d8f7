// Shows an edit to a file as a highlighted diff.

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import type { Edit } from "../api/types";
import { formatBytes, pluralize } from "../format";
import { relativePath } from "../paths";
import { FileLink } from "../ui/FileLink";
import { highlight } from "./Code";
import { DiffStat } from "./DiffStat";
import { type PatchLine, patchLines } from "./patchLines";

const INITIAL_LINE_LIMIT = 400;
const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed" };

interface Props {
  edit: Edit;
  workspace: string | undefined;
  /** The path is shown relative to this folder. */
  cwd?: string;
}

function renderLine(line: PatchLine, numbered: boolean, language?: string): JSX.Element {
  if (line.sign === "@") return <div class="gap">⋯ {line.text}</div>;
  return (
    <div class={LINE_CLASSES[line.sign]}>
      {numbered && <span class="line-number">{line.oldNumber}</span>}
      {numbered && <span class="line-number">{line.newNumber}</span>}
      <span class="sign">{line.sign}</span>
      <span class="line-text">{highlight(line.text, language)}</span>
    </div>
  );
}

function Lines({ lines, language }: { lines: PatchLine[]; language?: string }): JSX.Element {
  const largestNumber = lines.reduce(
    (largest, line) => Math.max(largest, line.oldNumber ?? 0, line.newNumber ?? 0),
    0,
  );
  return (
    <div class="lines" tabIndex={0} style={{ "--digits": `${String(largestNumber).length}` }}>
      {lines.map((line) => renderLine(line, largestNumber > 0, language))}
    </div>
  );
}

export function Diff({ edit, workspace, cwd }: Props): JSX.Element {
  const { path, action, patch, removed, cut } = edit;
  const lines = useMemo(() => patchLines(patch), [patch]);
  const [limit, setLimit] = useState(INITIAL_LINE_LIMIT);
  // Preact skips an element that it has already rendered, so the lines are highlighted only once.
  const shownLines = useMemo(
    () => <Lines lines={lines.slice(0, limit)} language={path.split(".").at(-1)} />,
    [lines, limit, path],
  );
  return (
    <figure class="diff">
      <figcaption>
        <FileLink path={path} workspace={workspace}>
          {relativePath(path, cwd)}
        </FileLink>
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
