// The scrolling list of entries, used by the transcript page, the replay, the wall and the feed.

import { type ComponentChildren, Fragment, type JSX } from "preact";
import { useMemo } from "preact/hooks";

import { reconnecting } from "../api/changes";
import { pluralize } from "../format";
import { Banner, Loading } from "../ui/Notice";
import type { EntryWindow } from "./entryWindow";
import { EntryRow } from "./EntryRow";
import type { EntryOrigin } from "./origin";
import { buildRows } from "./rows";
import { SessionHeading } from "./SessionHeading";
import type { Target } from "./target";
import { useLogScroll } from "./useLogScroll";
import { useMarkedWords } from "./useMarkedWords";

interface Props {
  entryWindow: EntryWindow;
  origin: EntryOrigin;
  /** The name that screen readers give to the list. */
  label: string;
  /** Whether the agent is still at work, so that a tool call with no result may yet get one. */
  busy: boolean;
  target?: Target;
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
  useMarkedWords(logRef, target);
  const rows = useMemo(() => buildRows(pages.value, until ?? Infinity), [pages.value, until]);
  const targetRow = rows.find(
    ({ position, result }) =>
      target && (position === target.n || (origin.isOneTranscript && result?.n === target.n)),
  );

  const newEntryCount = total.value - (pausedAt.value ?? total.value);
  const showsNewest = isReplay || end.value >= total.value;
  return (
    <div class="log-frame">
      {/* The top bar already reports a lost connection. */}
      {error.value && !reconnecting.value && (
        <Banner tone="bad">Some entries could not be loaded. {error.value.message}</Banner>
      )}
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
          {rows.map((row, index) => (
            <Fragment key={`${pages.value[0]?.epoch} ${row.key}`}>
              {!origin.isOneTranscript && row.entry.session !== rows[index - 1]?.entry.session && (
                <SessionHeading id={row.entry.session} workspace={origin.workspace} />
              )}
              <EntryRow
                entry={row.entry}
                position={row.position}
                result={row.result}
                origin={origin}
                running={row.pending && busy && showsNewest}
                abandoned={origin.isOneTranscript && rewinds.isAbandoned(row.entry.n)}
                target={row === targetRow ? target : undefined}
              />
            </Fragment>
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
