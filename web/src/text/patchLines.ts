// Splits the hunks of a unified diff into lines, and numbers those whose header allows it.

export interface PatchLine {
  /** `+`, `-` or a space, or `@` for a hunk's header. */
  sign: string;
  /** For a header, this is the text after its ranges, which is often empty. */
  text: string;
  oldNumber?: number;
  newNumber?: number;
}

const HEADER = /^@@(?: -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@)? ?(.*)/s;

export function patchLines(patch: string, { keepCarriageReturns = false } = {}): PatchLine[] {
  const lines: PatchLine[] = [];
  let next: { old: number; new: number } | undefined;
  const hunks = keepCarriageReturns ? patch : patch.replaceAll("\r\n", "\n");
  for (const line of hunks ? hunks.replace(/\n$/, "").split("\n") : []) {
    const header = HEADER.exec(line);
    if (header) {
      const [, oldStart, newStart, text = ""] = header;
      next = oldStart ? { old: Number(oldStart), new: Number(newStart) } : undefined;
      // A header only separates hunks unless it has text, so the first is usually not needed.
      if (text || lines.length > 0) lines.push({ sign: "@", text });
      continue;
    }
    const sign = line.charAt(0);
    const oldNumber = next && sign !== "+" ? next.old++ : undefined;
    const newNumber = next && sign !== "-" ? next.new++ : undefined;
    lines.push({ sign, text: line.slice(1), oldNumber, newNumber });
  }
  return lines;
}
