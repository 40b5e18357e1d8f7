// Turns an edit to a file into the lines of a unified diff.

import { structuredPatch } from "diff";

export interface Edit {
  path: string;
  before?: string;
  after?: string;
  /** A unified diff, which some harnesses give instead of `before` and `after`. */
  patch?: string;
}

export const HUNK_SEPARATOR = "@@";
/** `maxEditLength` makes the library give up on a large change, which would be slow to compare. */
const DIFF_OPTIONS = { context: 3, maxEditLength: 500 };

function splitLines(text: string): string[] {
  return text ? text.replace(/\n$/, "").split("\n") : [];
}

/** Each line starts with `+`, `-` or a space, unless it separates hunks. */
export function diffLines({ before = "", after = "", patch }: Edit): string[] {
  if (patch !== undefined) return splitLines(patch);
  if (before) {
    const diff = structuredPatch("", "", `${before}\n`, `${after}\n`, "", "", DIFF_OPTIONS);
    // The first hunk needs no separator before it.
    if (diff) return diff.hunks.flatMap(({ lines }) => [HUNK_SEPARATOR, ...lines]).slice(1);
  }
  // The text is new or the change is too large to compare, so show it all as replaced.
  return [
    ...splitLines(before).map((line) => `-${line}`),
    ...splitLines(after).map((line) => `+${line}`),
  ];
}
