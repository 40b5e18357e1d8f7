// Shows an edit to a file as a highlighted diff.

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { pluralize } from "../format";
import { highlight } from "./Code";
import { diffLines, type Edit, HUNK_SEPARATOR } from "./diffLines";

const INITIAL_LINE_LIMIT = 400;
/** The CSS class of a line, by its first character. `@` and `*` start the headers in a patch. */
const LINE_CLASSES: Record<string, string> = {
  "+": "added",
  "-": "removed",
  "@": "gap",
  "*": "gap",
};

function renderLine(line: string, language: string | undefined): JSX.Element {
  const sign = line.charAt(0);
  const lineClass = LINE_CLASSES[sign];
  if (lineClass === "gap") return <div class="gap">{line === HUNK_SEPARATOR ? "⋯" : line}</div>;
  return (
    <div class={lineClass}>
      <span class="sign">{sign}</span>
      <span>{highlight(line.slice(1), language)}</span>
    </div>
  );
}

export function Diff({ edit }: { edit: Edit }): JSX.Element {
  const lines = useMemo(() => diffLines(edit), [edit]);
  const [limit, setLimit] = useState(INITIAL_LINE_LIMIT);
  const extension = edit.path.split(".").at(-1);
  return (
    <figure class="diff">
      <figcaption>{edit.path}</figcaption>
      <div class="lines" tabIndex={0}>
        {lines.slice(0, limit).map((line) => renderLine(line, extension))}
      </div>
      {lines.length > limit && (
        <button onClick={() => setLimit(limit * 3)}>
          Show more ({pluralize(lines.length - limit, "line")} left)
        </button>
      )}
    </figure>
  );
}
