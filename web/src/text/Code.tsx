// Shows source code with syntax highlighting.

import type { RootContent } from "hast";
import { common, createLowlight } from "lowlight";
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

const MAX_HIGHLIGHTED_LENGTH = 20_000;
/** The highlighter is created on first use, so that a page with no code does not pay for it. */
let lowlight: ReturnType<typeof createLowlight> | undefined;

function renderNode(node: RootContent): ComponentChildren {
  if (node.type === "text") return node.value;
  if (node.type !== "element") return null;
  const classes = [node.properties.className].flat().join(" ");
  return <span class={classes}>{node.children.map(renderNode)}</span>;
}

/** Returns the text unchanged if it is too long, its language is unknown, or highlighting fails. */
export function highlight(text: string, language: string | undefined): ComponentChildren {
  if (!language || text.length > MAX_HIGHLIGHTED_LENGTH) return text;
  lowlight ??= createLowlight(common);
  try {
    if (!lowlight.registered(language)) return text;
    return lowlight.highlight(language, text).children.map(renderNode);
  } catch {
    return text;
  }
}

export function Code({ text, language }: { text: string; language?: string }): JSX.Element {
  const content = useMemo(() => highlight(text, language), [text, language]);
  return <pre class="code">{content}</pre>;
}
