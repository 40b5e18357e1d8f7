// The scrolling list of entries, used by the transcript page, the replay, the wall and the feed.

import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

import { pluralize } from "../format";
import { Banner, Loading } from "../ui/Notice";
import type { EntryWindow } from "./entryWindow";
import { EntryRow } from "./EntryRow";
import type { EntryOrigin } from "./origin";
import { buildRows } from "./rows";
import { useLogScroll } from "./useLogScroll";

interface Props {
  entryWindow: EntryWindow;
  origin: EntryOrigin;
  /** The name that screen readers give to the list. */
  label: string;
  /** Whether the agent is still at work, so that a tool call with no result may yet get one. */
  busy: boolean;
  /** The number of the entry that the URL links to. */
  target?: number;
  /** In a replay, only the entries before this position are shown. */
  until?: number;
  /** This is shown after the last entry. */
  children?: ComponentChildren;
}

export function Log({
  entryWindow,
  origin,
  label,
  busy,
  target,
  until,
  children,
}: Props): JSX.Element {
  const { pages, rewinds, start, end, total, pausedAt, error } = entryWindow;
  const isReplay = until !== undefined;
  const logRef = useLogScroll(entryWindow, { isReplay, target });
  const rows = useMemo(() => buildRows(pages.value, until ?? Infinity), [pages.value, until]);
  const targetRow = rows.find(
    ({ entry, result }) => entry.n === target || (result && result.n === target),
  );

  const newEntryCount = total.value - (pausedAt.value ?? total.value);
  const showsNewest = isReplay || end.value >= total.value;
  return (
    <div class="log-frame">
      {/* The top bar already reports a lost connection, which has status 0. */}
      {error.value && error.value.status > 0 && <Banner tone="bad">{error.value.message}</Banner>}
      <div class="log" ref={logRef} tabIndex={0} role="region" aria-label={label}>
        <div class="rows">
          {pages.value.length === 0 && !error.value && <Loading what="entries" />}
          {pages.value.length > 0 && total.value === 0 && (
            <p class="loading">
              Nothing has been said yet. Entries appear here as they are written.
            </p>
          )}
          {start.value > 0 && (
            <p class="earlier">{pluralize(start.value, "earlier entry", "earlier entries")}</p>
          )}
          {rows.map((row) => (
            <EntryRow
              key={`${pages.value[0]?.epoch} ${row.position}`}
              entry={row.entry}
              result={row.result}
              origin={origin}
              running={row.pending && busy && showsNewest}
              abandoned={origin.isOneTranscript && rewinds.isAbandoned(row.entry.n)}
              isTarget={row === targetRow}
            />
          ))}
          {children}
        </div>
      </div>
      {!isReplay && pausedAt.value !== undefined && (
        <button class="latest" data-latest onClick={() => entryWindow.resume()}>
          {newEntryCount > 0
            ? `${pluralize(newEntryCount, "new entry", "new entries")} ↓`
            : "Latest ↓"}
        </button>
      )}
    </div>
  );
}
