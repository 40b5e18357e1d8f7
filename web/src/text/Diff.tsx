import { structuredPatch } from "diff";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { counted } from "../format";
import type { Edit } from "../transcript/edits";
import { highlighted } from "./Code";

const LINES_AT_A_TIME = 400;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "gap", "*": "gap" };

const linesOf = (text: string): string[] => (text ? text.replace(/\n$/, "").split("\n") : []);

/** Each starts with its mark, as in a unified diff. */
export function diffLines({ before = "", after = "", patch }: Edit): string[] {
  if (patch !== undefined) return linesOf(patch);
  const options = { context: 3, maxEditLength: 500 };
  const found = before && structuredPatch("", "", `${before}\n`, `${after}\n`, "", "", options);
  if (found) return found.hunks.flatMap(({ lines }) => ["@@", ...lines]).slice(1);
  return [
    ...linesOf(before).map((line) => `-${line}`),
    ...linesOf(after).map((line) => `+${line}`),
  ];
}

export function Diff({ edit }: { edit: Edit }): JSX.Element {
  const lines = useMemo(() => diffLines(edit), [edit]);
  const [limit, setLimit] = useState(LINES_AT_A_TIME);
  const language = edit.path.split(".").at(-1);
  return (
    <figure class="diff">
      <figcaption>{edit.path}</figcaption>
      <div class="lines" tabIndex={0}>
        {lines.slice(0, limit).map((line) => {
          const kind = KINDS[line.charAt(0)];
          return kind === "gap" ? (
            <div class="gap">{line === "@@" ? "⋯" : line}</div>
          ) : (
            <div class={kind}>
              <span class="sign">{line.charAt(0)}</span>
              <span>{highlighted(line.slice(1), language)}</span>
            </div>
          );
        })}
      </div>
      {lines.length > limit && (
        <button onClick={() => setLimit(limit * 3)}>
          Show more ({counted(lines.length - limit, "line")} left)
        </button>
      )}
    </figure>
  );
}
