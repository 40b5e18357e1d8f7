// Extracts the file edits from a tool call's input.

import type { Entry } from "../api/types";
import type { Edit } from "../text/diffLines";

/** Harnesses give the same few arguments different names, so each is found by a pattern. */
const ARGUMENT_NAMES = {
  path: /^((file|notebook)_?)?path$/i,
  before: /^old_?(str|string|text)$/i,
  after: /^(new_?(str|string|text|source)|content|file_?text)$/i,
  patch: /^(patch|(unified_?)?diff)$/i,
};

function findStringArgument(input: object, name: RegExp): string | undefined {
  for (const [key, value] of Object.entries(input)) {
    if (name.test(key) && typeof value === "string") return value;
  }
  return undefined;
}

function parseEdits(input: unknown, defaultPath: string): Edit[] {
  if (typeof input !== "object" || input === null) return [];
  const path = findStringArgument(input, ARGUMENT_NAMES.path) ?? defaultPath;
  if ("edits" in input && Array.isArray(input.edits)) {
    return input.edits.flatMap((nested) => parseEdits(nested, path));
  }
  const before = findStringArgument(input, ARGUMENT_NAMES.before);
  const after = findStringArgument(input, ARGUMENT_NAMES.after);
  const patch = findStringArgument(input, ARGUMENT_NAMES.patch);
  if (before === undefined && after === undefined && patch === undefined) return [];
  return [{ path, before, after, patch }];
}

export function editsOf({ tool }: Entry): Edit[] {
  return tool?.kind === "edit" ? parseEdits(tool.input, "") : [];
}
