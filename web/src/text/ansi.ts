// Parses the ANSI escape sequences in terminal output.

import Anser from "anser";

/** Matches the sequences that Anser does not handle: titles, hyperlinks and character sets. */
// eslint-disable-next-line no-control-regex
const UNSUPPORTED_SEQUENCES = /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[()][0-9A-B]/g;

/** A run of text that has one style. */
export type AnsiChunk = Anser.AnserJsonEntry;

export function parseAnsi(text: string): AnsiChunk[] {
  const cleaned = text.replace(UNSUPPORTED_SEQUENCES, "").replace(/\r\n?/g, "\n").trimEnd();
  return Anser.ansiToJson(cleaned, { remove_empty: true });
}

export function plainText(chunks: AnsiChunk[]): string {
  return chunks.map(({ content }) => content).join("");
}

export function stripAnsi(text: string): string {
  return plainText(parseAnsi(text));
}
