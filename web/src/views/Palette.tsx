import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Hit, Hits, Identity } from "../api/types";
import { askSources } from "../board/sessions";
import { dateAndTime } from "../format";
import { paletteIsOpen } from "../keys";
import { transcriptLink } from "../route";
import { useLoad } from "../ui/useLoad";

const SHOWN = 40;
const ASK_AFTER = 150;

export function Palette({ me }: { me: Identity }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [typed, setTyped] = useState("");
  const [asked, setAsked] = useState({ q: "" });
  const [chosen, setChosen] = useState(0);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  useEffect(() => {
    const timer = setTimeout(() => setAsked({ q: typed.trim() }), ASK_AFTER);
    return () => clearTimeout(timer);
  }, [typed]);
  const { value, refusal } = useLoad(async () => {
    if (!asked.q) return undefined;
    const { answers, caveat } = await askSources<Hits>(me, "/search", { ...asked, limit: SHOWN });
    const hits = answers
      .flatMap(({ hits }) => hits)
      .sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
    return {
      hits: hits.slice(0, SHOWN),
      caveat,
      indexing: answers.some(({ indexing }) => indexing),
    };
  }, [asked]);
  useEffect(() => {
    const timer = value?.indexing ? setTimeout(() => setAsked({ ...asked }), 1000) : 0;
    return () => clearTimeout(timer);
  }, [value, asked]);
  useLayoutEffect(
    () =>
      void dialog.current
        ?.querySelector("[aria-selected=true]")
        ?.scrollIntoView({ block: "nearest" }),
    [chosen],
  );

  const hits = value?.hits ?? [];
  const open = (hit: Hit | undefined): void => {
    if (!hit) return;
    location.hash = transcriptLink({ id: hit.session, workspace: hit.workspace }, { n: hit.n });
    dialog.current?.close();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setChosen(Math.max(0, Math.min(hits.length - 1, chosen + step)));
    else if (event.key === "Enter" && !event.isComposing) open(hits[chosen]);
    else return;
    event.preventDefault();
  };
  const outcome =
    hits.length === 0
      ? "Nothing matches. Try fewer, whole words."
      : hits.length === SHOWN
        ? "These are the newest. Add a word to narrow them."
        : "";
  return (
    <dialog
      class="palette"
      ref={dialog}
      aria-label="Search"
      closedby="any"
      onClose={() => (paletteIsOpen.value = false)}
    >
      <input
        role="combobox"
        aria-label="Words to find"
        aria-controls="hits"
        aria-expanded={hits.length > 0}
        aria-activedescendant={hits[chosen] && `hit-${chosen}`}
        placeholder="Search every transcript"
        value={typed}
        onInput={({ currentTarget }) => {
          setTyped(currentTarget.value);
          setChosen(0);
        }}
        onKeyDown={onKeyDown}
      />
      <ul id="hits" role="listbox" aria-label="Hits" hidden={hits.length === 0}>
        {hits.map((hit, index) => (
          <li
            id={`hit-${index}`}
            role="option"
            aria-selected={index === chosen}
            onClick={() => open(hit)}
          >
            <span>{marked(hit)}</span>
            <small>
              {[
                hit.title ?? hit.session,
                hit.workspace,
                hit.type.replace("_", " "),
                dateAndTime(hit.time),
              ]
                .filter(Boolean)
                .join(" · ")}
            </small>
          </li>
        ))}
      </ul>
      <p class="quiet" role="status">
        {refusal?.message ??
          (value
            ? `${outcome} ${value.caveat}`.trim()
            : 'All words must match. "Quotes" make a phrase.')}
      </p>
    </dialog>
  );
}

function marked({ snippet, marks }: Hit): ComponentChildren {
  const characters = [...snippet];
  const edges = [0, ...marks.flat(), characters.length];
  return edges.slice(1).map((end, index) => {
    const text = characters.slice(edges[index], end).join("");
    return index % 2 ? <mark>{text}</mark> : text;
  });
}
