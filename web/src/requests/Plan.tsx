// Shows a plan that is yet to be allowed, formatted. Its source opens too if formatting changes it.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { Markdown } from "../text/Markdown";
import { hasHiddenCharacters, Revealed } from "../text/Revealed";
import { Collapsible } from "../ui/Collapsible";

/** The markup that formatting may drop without changing what a plan says. */
const HARMLESS_MARKUP = [
  /^ *```[a-z]{0,10}$/gm,
  /^[ >]*(#{1,6}|[-*+]|\d+[.)]) (\[[ x]\])?/gm,
  /^[ |:-]{3,}$/gm,
  /(?<=^|\s)\*\*(?=[\p{L}`])|(?<=[\p{L}\d`.:)])\*\*(?=$|[\s,.:])/gmu,
];

/** Backticks and bars are dropped from both texts, since code and tables may keep some. */
function significant(text: string): string {
  return text.replace(/[\s`|☑☐]/g, "");
}

/** A browser numbers a list by itself, so any other numbers in the source would be lost. */
function hasOddNumbering(text: string): boolean {
  const seen = new Set([0]);
  return [...text.matchAll(/^[ >]*(\d+)[.)] /gm)].some(([, digits]) => {
    const follows = seen.has(Number(digits) - 1);
    seen.add(Number(digits));
    return !follows;
  });
}

function isChangedByFormatting(source: string, shown: string): boolean {
  const expected = HARMLESS_MARKUP.reduce((text, markup) => text.replace(markup, ""), source);
  return (
    hasHiddenCharacters(source) ||
    hasOddNumbering(source) ||
    significant(expected) !== significant(shown)
  );
}

export function Plan({ text }: { text: string }): JSX.Element {
  const formatted = useRef<HTMLDivElement>(null);
  const [isChanged, setIsChanged] = useState(false);
  useLayoutEffect(
    () => setIsChanged(isChangedByFormatting(text, formatted.current?.textContent ?? "")),
    [text],
  );
  const label = isChanged ? "Source (formatting hides part of it)" : "Source";
  return (
    <>
      <div ref={formatted}>
        <Markdown text={text} />
      </div>
      <Collapsible class="collapsed-entry" label={label} startsOpen={isChanged}>
        {() => (
          <pre class="code prose">
            <Revealed text={text} prose />
          </pre>
        )}
      </Collapsible>
    </>
  );
}
