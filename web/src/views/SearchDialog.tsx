// The dialog that searches every transcript and jumps to a hit.

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Hit, Identity } from "../api/types";
import { formatDateTime } from "../format";
import { searchIsOpen } from "../dialogs";
import { transcriptLink } from "../route";
import { type SearchResults, useSearch } from "./useSearch";

export function SearchDialog({ me }: { me: Identity }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState("");
  const [isRegex, setIsRegex] = useState(false);
  const [selectedIndex, setSelectedIndex] = useState(0);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const { results, error, hasMore, loadingMore, loadMore } = useSearch(me, typed, isRegex);
  useLayoutEffect(() => {
    dialog.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }, [selectedIndex]);

  const hits = results?.hits ?? [];
  const openHit = (hit: Hit | undefined): void => {
    if (!hit) return;
    location.hash = transcriptLink({ id: hit.session, workspace: hit.workspace }, { n: hit.n });
    dialog.current?.close();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setSelectedIndex(Math.max(0, Math.min(hits.length - 1, selectedIndex + step)));
    else if (event.key === "Enter" && !event.isComposing) openHit(hits[selectedIndex]);
    else return;
    event.preventDefault();
  };
  const searchFurther = (): void => {
    loadMore();
    // The button goes away with the last page, and the arrow keys work only in the text box.
    input.current?.focus();
  };
  return (
    <dialog
      class="search-dialog"
      ref={dialog}
      aria-label="Search"
      closedby="any"
      onClose={() => (searchIsOpen.value = false)}
    >
      <div class="query">
        <input
          ref={input}
          role="combobox"
          aria-label="Words to find"
          aria-controls="hits"
          aria-expanded={hits.length > 0}
          aria-activedescendant={hits[selectedIndex] && `hit-${selectedIndex}`}
          placeholder="Search every transcript"
          autocapitalize="off"
          spellcheck={false}
          value={typed}
          onInput={({ currentTarget }) => {
            setTyped(currentTarget.value);
            setSelectedIndex(0);
          }}
          onKeyDown={onKeyDown}
        />
        <label>
          <input
            type="checkbox"
            role="switch"
            checked={isRegex}
            onChange={({ currentTarget }) => {
              setIsRegex(currentTarget.checked);
              setSelectedIndex(0);
            }}
          />
          Regex
        </label>
      </div>
      <ul id="hits" role="listbox" aria-label="Hits" hidden={hits.length === 0}>
        {hits.map((hit, index) => (
          <li
            id={`hit-${index}`}
            role="option"
            aria-selected={index === selectedIndex}
            onClick={() => openHit(hit)}
          >
            <span>{highlightMatches(hit)}</span>
            <small>{describeHit(hit)}</small>
          </li>
        ))}
      </ul>
      <footer>
        <p class="muted" role="status">
          {error?.message ?? (loadingMore ? "Searching…" : statusText(results, hasMore, isRegex))}
        </p>
        {hasMore && (
          <button aria-disabled={loadingMore} onClick={searchFurther}>
            Search further
          </button>
        )}
      </footer>
    </dialog>
  );
}

function statusText(
  results: SearchResults | undefined,
  hasMore: boolean,
  isRegex: boolean,
): string {
  if (!results) {
    return isRegex
      ? "One regular expression. Case matters, unless it starts with (?i)."
      : 'Each word must start a word of the entry. "Quotes" make a phrase.';
  }
  const { hits, warning, wasCutShort } = results;
  let advice = "";
  if (wasCutShort) advice = "The search was cut short before it had read everything.";
  else if (hasMore) advice = "These are the newest.";
  else if (hits.length === 0) advice = warning ? "The search is incomplete." : "Nothing matches.";
  return `${advice} ${warning}`.trim();
}

function describeMatch({ type, inTitle }: Hit): string {
  if (inTitle) return "title";
  // These are the only kinds of system entry that are searched, and a hit does not say which.
  return type === "system" ? "error or output" : type.replace("_", " ");
}

function describeHit(hit: Hit): string {
  const { title, session, workspace, time } = hit;
  const parts = [title ?? session, workspace, describeMatch(hit), formatDateTime(time)];
  return parts.filter(Boolean).join(" · ");
}

function highlightMatches({ snippet, marks }: Hit): ComponentChildren {
  // The service counts offsets in code points, not in JavaScript's UTF-16 units.
  const codePoints = [...snippet];
  // These offsets cut the snippet into parts that alternate between plain text and a match.
  const offsets = [0, ...marks.flat(), codePoints.length];
  return offsets.slice(1).map((end, index) => {
    const text = codePoints.slice(offsets[index], end).join("");
    const isMatch = index % 2 === 1;
    return isMatch ? <mark>{text}</mark> : text;
  });
}
