// A program's output, in its terminal colours.

import Anser from "anser";
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

const MOST_SPANS = 5000;
/** Titles, links and the like, which Anser does not know. */
// eslint-disable-next-line no-control-regex
const OTHER_SEQUENCES = /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[()][0-9A-B]/g;

function chunks(text: string): Anser.AnserJsonEntry[] {
  const lines = text.replace(OTHER_SEQUENCES, "").replace(/\r\n?/g, "\n").trimEnd();
  return Anser.ansiToJson(lines, { remove_empty: true });
}

export function withoutColours(text: string): string {
  return chunks(text)
    .map(({ content }) => content)
    .join("");
}

/** Only a colour's hue is used, so that output can neither hide itself nor clash with the theme. */
function styled({ content, fg, bg, decorations }: Anser.AnserJsonEntry): ComponentChildren {
  if (!fg && !bg && decorations.length === 0) return content;
  const style = {
    color: (bg || fg) && `oklch(from rgb(${bg || fg}) var(--ink-lightness) min(c, 0.15) h)`,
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
    const all = chunks(text);
    return all.length > MOST_SPANS ? all.map((chunk) => chunk.content).join("") : all.map(styled);
  }, [text]);
  return (
    <pre class="output" tabIndex={0}>
      {content}
    </pre>
  );
}
