// The dialog that searches every transcript and jumps to a hit.

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Hit, Identity } from "../api/types";
import { formatDateTime } from "../format";
import { searchIsOpen } from "../dialogs";
import { transcriptLink } from "../route";
import { MAX_HITS, type SearchResults, useSearch } from "./useSearch";

export function SearchDialog({ me }: { me: Identity }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [typed, setTyped] = useState("");
  const [selectedIndex, setSelectedIndex] = useState(0);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const { value, error } = useSearch(me, typed);
  useLayoutEffect(() => {
    dialog.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }, [selectedIndex]);

  const hits = value?.hits ?? [];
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
  return (
    <dialog
      class="search-dialog"
      ref={dialog}
      aria-label="Search"
      closedby="any"
      onClose={() => (searchIsOpen.value = false)}
    >
      <input
        role="combobox"
        aria-label="Words to find"
        aria-controls="hits"
        aria-expanded={hits.length > 0}
        aria-activedescendant={hits[selectedIndex] && `hit-${selectedIndex}`}
        placeholder="Search every transcript"
        value={typed}
        onInput={({ currentTarget }) => {
          setTyped(currentTarget.value);
          setSelectedIndex(0);
        }}
        onKeyDown={onKeyDown}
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
      <p class="muted" role="status">
        {error?.message ?? statusText(value)}
      </p>
    </dialog>
  );
}

function statusText(results: SearchResults | undefined): string {
  if (!results) return 'All words must match. "Quotes" make a phrase.';
  let advice = "";
  if (results.hits.length === 0) {
    advice = results.warning
      ? "The search is incomplete."
      : "Nothing matches. Try fewer, whole words.";
  }
  if (results.hits.length === MAX_HITS) advice = "These are the newest. Add a word to narrow them.";
  return `${advice} ${results.warning}`.trim();
}

function describeHit({ title, session, workspace, type, time }: Hit): string {
  const parts = [title ?? session, workspace, type.replace("_", " "), formatDateTime(time)];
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
