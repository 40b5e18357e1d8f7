// Shows how many lines some edits added and removed.

import type { JSX } from "preact";

import type { Edit } from "../api/types";

export function DiffStat({ edits }: { edits: Pick<Edit, "added" | "removed">[] }): JSX.Element {
  const added = edits.reduce((total, edit) => total + edit.added, 0);
  const removed = edits.reduce((total, edit) => total + (edit.removed ?? 0), 0);
  const isKnown = edits.every((edit) => edit.removed !== undefined);
  return (
    <span class="diff-stat">
      <span class="plus">+{added}</span>{" "}
      <span class="minus" title={isKnown ? undefined : "The old content is unknown"}>
        −{isKnown ? removed : "?"}
      </span>
    </span>
  );
}
