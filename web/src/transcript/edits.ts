// What an editing call changed. Harnesses name the same few arguments in different ways.

import type { Entry } from "../api/types";

export interface Edit {
  path: string;
  before?: string;
  after?: string;
  /** Lines of a unified diff, in place of the other two. */
  patch?: string;
}

const NAMES = {
  path: /^((file|notebook)_?)?path$/i,
  before: /^old_?(str|string|text)$/i,
  after: /^(new_?(str|string|text|source)|content|file_?text)$/i,
  patch: /^(patch|(unified_?)?diff)$/i,
};

function read(input: unknown, path: string): Edit[] {
  if (typeof input !== "object" || input === null) return [];
  const field = (name: RegExp): string | undefined =>
    Object.entries(input).find(([key, value]) => name.test(key) && typeof value === "string")?.[1];
  const edit = {
    path: field(NAMES.path) ?? path,
    before: field(NAMES.before),
    after: field(NAMES.after),
    patch: field(NAMES.patch),
  };
  if ("edits" in input && Array.isArray(input.edits)) {
    return input.edits.flatMap((each) => read(each, edit.path));
  }
  return (edit.before ?? edit.after ?? edit.patch) === undefined ? [] : [edit];
}

export function editsOf({ tool }: Entry): Edit[] {
  return tool?.kind === "edit" ? read(tool.input, "") : [];
}
