// The start of a long text, for the one-line label of a collapsed row.

import { stripAnsi } from "../text/ansi";

export const PREVIEW_LENGTH = 300;

export function preview(text: string): string {
  return stripAnsi(text.slice(0, PREVIEW_LENGTH));
}
