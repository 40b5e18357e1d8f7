// Shows a program's output in its terminal colours.

import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

import { type AnsiChunk, parseAnsi, plainText } from "./ansi";

/**
 * Output with more changes of style than this is shown without colours, to bound the elements made.
 */
const MAX_STYLED_CHUNKS = 5000;

/**
 * The theme sets the text's lightness, so that output cannot hide itself in the background's
 * colour.
 */
function renderChunk({ content, fg, bg, decorations }: AnsiChunk): ComponentChildren {
  if (!fg && !bg && decorations.length === 0) return content;
  const rgb = bg || fg;
  const style = {
    color: rgb && `oklch(from rgb(${rgb}) var(--text-lightness) min(c, 0.15) h)`,
    background: bg && `rgb(from rgb(${bg}) r g b / 12%)`,
  };
  return (
    <span class={decorations.map((name) => `ansi-${name}`).join(" ")} style={style}>
      {content}
    </span>
  );
}

export function Output({ text }: { text: string }): JSX.Element {
  const content = useMemo(() => {
    const chunks = parseAnsi(text);
    return chunks.length > MAX_STYLED_CHUNKS ? plainText(chunks) : chunks.map(renderChunk);
  }, [text]);
  return (
    <pre class="output" tabIndex={0}>
      {content}
    </pre>
  );
}
