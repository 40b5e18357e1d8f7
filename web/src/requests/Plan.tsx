// Shows a plan that is yet to be allowed, formatted, and as its source too if formatting hides text.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { Markdown } from "../text/Markdown";
import { hasHiddenCharacters, Revealed } from "../text/Revealed";

/** Matches the markup that has letters or digits, and that formatting shows in another way. */
const WORDED_MARKUP = /^\s*(```\w{1,12}$|\d+[.)] |[-*] \[x\])/gm;

function wordsOf(text: string): string {
  return text.replace(/[^\p{L}\p{N}]/gu, "");
}

export function Plan({ text }: { text: string }): JSX.Element {
  const formatted = useRef<HTMLDivElement>(null);
  const [hidesText, setHidesText] = useState(false);
  useLayoutEffect(() => {
    const shown = wordsOf(formatted.current?.textContent ?? "");
    setHidesText(hasHiddenCharacters(text) || shown !== wordsOf(text.replace(WORDED_MARKUP, "")));
  }, [text]);
  return (
    <>
      <div ref={formatted}>
        <Markdown text={text} />
      </div>
      {hidesText && (
        <div>
          <p class="note">
            Formatting hides part of this plan, such as a link's address. Its source is:
          </p>
          <pre class="code prose">
            <Revealed text={text} prose />
          </pre>
        </div>
      )}
    </>
  );
}
