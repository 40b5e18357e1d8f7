// The dialog that searches transcripts and jumps to a hit.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Hit, Identity } from "../api/types";
import { formatDateTime } from "../format";
import { searchScope, shownTranscript } from "../dialogs";
import { navigate, transcriptLink } from "../route";
import { SearchFilterBar } from "./SearchFilterBar";
import { type SearchFilters, type SearchResults, useSearch } from "./useSearch";

export function SearchDialog({ me }: { me: Identity }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState("");
  const [isRegex, setIsRegex] = useState(false);
  const [selectedIndex, setSelectedIndex] = useState(0);
  const [filters, setFilters] = useState<SearchFilters>({
    project: "",
    runtime: "",
    types: "",
    session: searchScope.value === "session" ? shownTranscript.value : undefined,
  });
  // Enter can come before the hits of what was typed, and then waits for them.
  const [opensWhenReady, setOpensWhenReady] = useState(false);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const { results, error, isCurrent, hasMore, loadingMore, loadMore } = useSearch(
    me,
    typed,
    isRegex,
    filters,
  );
  useLayoutEffect(() => {
    dialog.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }, [selectedIndex]);

  const hits = results?.hits ?? [];
  const openHit = (hit: Hit | undefined): void => {
    if (!hit) return;
    const query = { n: hit.n, find: matchedWords(hit).join("\n") };
    navigate(transcriptLink({ id: hit.session, workspace: hit.workspace }, query));
    dialog.current?.close();
  };
  useEffect(() => {
    if (!opensWhenReady || !isCurrent) return;
    setOpensWhenReady(false);
    openHit(hits[selectedIndex]);
  }, [opensWhenReady, isCurrent]);
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setSelectedIndex(Math.max(0, Math.min(hits.length - 1, selectedIndex + step)));
    else if (event.key === "Enter" && !event.isComposing) setOpensWhenReady(true);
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
      onClose={() => (searchScope.value = undefined)}
    >
      <div class="query">
        <input
          ref={input}
          role="combobox"
          aria-label="Words to find"
          aria-controls="hits"
          aria-expanded={hits.length > 0}
          aria-activedescendant={hits[selectedIndex] && `hit-${selectedIndex}`}
          placeholder={filters.session ? "Search this session" : "Search every transcript"}
          autocapitalize="off"
          spellcheck={false}
          value={typed}
          onInput={({ currentTarget }) => {
            setTyped(currentTarget.value);
            setOpensWhenReady(false);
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
      <SearchFilterBar
        filters={filters}
        onChange={(changed) => {
          setFilters(changed);
          setSelectedIndex(0);
        }}
      />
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

function matchedWords({ snippet, marks, inTitle }: Hit): string[] {
  const codePoints = [...snippet];
  return inTitle
    ? []
    : [...new Set(marks.map(([start, end]) => codePoints.slice(start, end).join("")))];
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
