import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { counted } from "../format";
import { Banner, Loading } from "../ui/Notice";
import type { Conversation } from "./conversation";
import { EntryRow } from "./EntryRow";
import type { Place } from "./rowProps";
import { rowsOf } from "./rows";
import { useScroll } from "./useScroll";

interface Props {
  conversation: Conversation;
  place: Place;
  label: string;
  /** Whether a call with no result may still get one. */
  busy: boolean;
  /** The entry that a link names. */
  target?: number;
  /** In a replay, the position that has been reached. */
  until?: number;
}

export function Log({ conversation, place, label, busy, target, until }: Props): JSX.Element {
  const { pages, outline, start, end, total, pausedAt, refusal } = conversation;
  const log = useScroll(conversation, until !== undefined, target);
  const rows = useMemo(() => rowsOf(pages.value, until ?? Infinity), [pages.value, until]);
  const targetRow = rows.find(
    ({ entry, result }) => entry.n === target || (result && result.n === target),
  );
  void outline.version.value;

  const unseen = total.value - (pausedAt.value ?? total.value);
  const isLatest = until !== undefined || end.value >= total.value;
  return (
    <div class="log-frame">
      {refusal.value && refusal.value.status > 0 && (
        <Banner tone="bad">{refusal.value.message}</Banner>
      )}
      <div class="log" ref={log} tabIndex={0} role="region" aria-label={label}>
        <div class="rows">
          {pages.value.length === 0 && !refusal.value && <Loading what="entries" />}
          {pages.value.length > 0 && total.value === 0 && (
            <p class="loading">
              Nothing has been said yet. Entries appear here as they are written.
            </p>
          )}
          {start.value > 0 && (
            <p class="earlier">{counted(start.value, "earlier entry", "earlier entries")}</p>
          )}
          {rows.map((row) => (
            <EntryRow
              key={`${pages.value[0]?.epoch} ${row.position}`}
              entry={row.entry}
              result={row.result}
              place={place}
              running={Boolean(row.pending) && busy && isLatest}
              abandoned={place.isOneTranscript && outline.isAbandoned(row.entry.n)}
              isTarget={row === targetRow}
            />
          ))}
        </div>
      </div>
      {until === undefined && pausedAt.value !== undefined && (
        <button class="latest" data-latest onClick={() => conversation.resume()}>
          {unseen > 0 ? `${counted(unseen, "new entry", "new entries")} ↓` : "Latest ↓"}
        </button>
      )}
    </div>
  );
}
