import type { RootContent } from "hast";
import { common, createLowlight } from "lowlight";
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

const LONGEST = 20_000;
let lowlight: ReturnType<typeof createLowlight> | undefined;

function element(node: RootContent): ComponentChildren {
  if (node.type !== "element") return node.type === "text" ? node.value : null;
  return (
    <span class={[node.properties.className].flat().join(" ")}>{node.children.map(element)}</span>
  );
}

export function highlighted(text: string, language: string | undefined): ComponentChildren {
  if (!language || text.length > LONGEST) return text;
  lowlight ??= createLowlight(common);
  try {
    return lowlight.registered(language)
      ? lowlight.highlight(language, text).children.map(element)
      : text;
  } catch {
    return text;
  }
}

export function Code({ text, language }: { text: string; language?: string }): JSX.Element {
  return <pre class="code">{useMemo(() => highlighted(text, language), [text, language])}</pre>;
}
