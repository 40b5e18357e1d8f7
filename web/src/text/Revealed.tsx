// Shows text with a visible mark in place of each character that could hide or disguise part of it.

import type { JSX } from "preact";

/**
 * Matches control, format, private and default-ignorable characters, lone surrogates, every kind of
 * space, and the blank Braille pattern and object placeholder. Plain spaces, tabs and newlines stay.
 */
const HIDDEN = /((?![ \t\n])[\p{Cc}\p{Cf}\p{Co}\p{Cs}\p{Z}\p{DI}\u2800\ufffc])/u;

export function hasHiddenCharacters(text: string): boolean {
  return HIDDEN.test(text);
}

interface Props {
  text: string;
  /**
   * Prose keeps the direction of its script, so that it can be read. Any other text is laid out from
   * left to right, in the order in which a program reads it.
   */
  prose?: boolean;
}

function renderMark(character: string): JSX.Element {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  return <mark class="hidden-character">U+{code.padStart(4, "0")}</mark>;
}

export function Revealed({ text, prose }: Props): JSX.Element {
  // Splitting at a captured pattern puts the matches at the odd positions.
  const parts = text.split(HIDDEN).map((part, index) => (index % 2 ? renderMark(part) : part));
  return <span class={prose ? "revealed" : "revealed in-order"}>{parts}</span>;
}
