// Decides which fields of a requested tool's input still need showing beside its diff or questions.

import type { Edit, SessionRequest } from "../api/types";
import { patchLines } from "../text/patchLines";

export type Field = [name: string, value: unknown];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function fieldsExcept(value: unknown, names: string[]): Field[] {
  return isRecord(value) ? Object.entries(value).filter(([name]) => !names.includes(name)) : [];
}

/** Returns the objects in a list of the input. A model wrote it, so it may be anything. */
export function recordsIn(parent: unknown, name: string): Record<string, unknown>[] {
  const list = isRecord(parent) ? parent[name] : undefined;
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

/** Whether the old (`-`) or new (`+`) side of a diff is this text, but for a last newline. */
function isSideOf({ patch }: Edit, side: "-" | "+", text: unknown): text is string {
  const lines = patchLines(patch, { keepCarriageReturns: true })
    .filter(({ sign }) => sign === side || sign === " ")
    .map((line) => line.text);
  return typeof text === "string" && lines.join("\n") === text.replace(/\n$/, "");
}

/** A diff can leave out unchanged lines or be shortened, so each string is compared with it. */
function namesShownByDiff(input: Record<string, unknown>, edits: Edit[]): string[] {
  const [edit] = edits;
  if (!edit || edits.length > 1 || edit.cut !== undefined) return [];
  const { file_path: path, content, old_string: before, new_string: after } = input;
  const showsReplacement =
    isSideOf(edit, "-", before) &&
    isSideOf(edit, "+", after) &&
    // The diff does not show that a last newline comes or goes, which can join two lines.
    before.endsWith("\n") === after.endsWith("\n");
  return [
    ...(path === edit.path ? ["file_path"] : []),
    ...(isSideOf(edit, "+", content) ? ["content"] : []),
    ...(showsReplacement ? ["old_string", "new_string"] : []),
  ];
}

/** Returns every field that the request's diff and questions do not already show. */
export function remainingFields({ tool, edits = [], questions = [] }: SessionRequest): Field[] {
  if (!tool) return [];
  const { input } = tool;
  if (!isRecord(input)) return input === null ? [] : [["input", input]];
  const showsQuestions =
    questions.length > 0 &&
    Array.isArray(input.questions) &&
    input.questions.length === questions.length;
  const shown = [...namesShownByDiff(input, edits), ...(showsQuestions ? ["questions"] : [])];
  return fieldsExcept(input, shown);
}
