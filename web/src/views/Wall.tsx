// The wall: a grid of live sessions, each showing its latest entries.

import type { JSX } from "preact";
import { useRef } from "preact/hooks";

import type { Identity, State, Summary } from "../api/types";
import { Filters } from "../board/Filters";
import { filterSessions } from "../board/filterSessions";
import { isListComplete, ListBanners } from "../board/ListBanners";
import { projectName, projectOf } from "../board/projects";
import {
  isInDoubt,
  isUnreachable,
  listStatus,
  sortedSessions,
  stateClass,
  workspacesOf,
} from "../board/sessions";
import { isBusy } from "../board/sessionState";
import { setShownOrder } from "../board/shownOrder";
import { link, route, transcriptLink } from "../route";
import { Log } from "../transcript/Log";
import { useOrigin } from "../transcript/origin";
import { useEntryWindow } from "../transcript/useEntryWindow";
import { Loading, Notice } from "../ui/Notice";
import { Reason } from "../ui/Reason";
import { StateBadge } from "../ui/StateBadge";

const MAX_TILES = 9;
const ENTRIES_PER_PAGE = 24;
/** Which sessions get the tiles. One that is stuck may be dead, and has nothing new to show. */
const TILE_PRIORITY: State[] = ["waiting", "working", "stuck", "idle"];

function priorityOf(session: Summary): number {
  return isUnreachable(session) ? TILE_PRIORITY.length : TILE_PRIORITY.indexOf(session.state);
}

/**
 * Keeps sessions in the order in which they first appeared, so that tiles do not move as states
 * change.
 */
function useStableOrder(sessions: Summary[]): Summary[] {
  const order = useRef<string[]>([]);
  const hrefs = sessions.map(({ href }) => href);
  const kept = order.current.filter((href) => hrefs.includes(href));
  order.current = [...new Set([...kept, ...hrefs])];
  return sessions.toSorted((a, b) => order.current.indexOf(a.href) - order.current.indexOf(b.href));
}

export function Wall({ me }: { me: Identity }): JSX.Element {
  const live = sortedSessions.value.filter(({ state }) => state !== "ended");
  const matching = filterSessions(live, route.value.query).sort(
    (a, b) => priorityOf(a) - priorityOf(b),
  );
  const shown = useStableOrder(matching.slice(0, MAX_TILES));
  setShownOrder(shown);
  // Four tiles fill a grid of two by two, where three columns would leave gaps.
  const columns = shown.length === 4 ? 2 : Math.min(shown.length, 3);

  if (!listStatus.value.loaded) return <Loading what="sessions" />;
  return (
    <div class="wall">
      <h1 class="visually-hidden">Wall</h1>
      <ListBanners me={me} />
      {live.length > 0 && (
        <Filters>
          {matching.length > shown.length && (
            <span class="muted" role="status">
              {shown.length} of {matching.length}. The{" "}
              <a href={link([], Object.fromEntries(route.value.query))}>board</a> has the rest.
            </span>
          )}
        </Filters>
      )}
      {shown.length === 0 && live.length > 0 && (
        <Notice title="No live session matches">
          <a href="#/wall">Clear the filters</a> to see them all.
        </Notice>
      )}
      {live.length === 0 && isListComplete() && (
        <Notice title="No live session to show">
          Up to nine appear here as they start. The <a href="#/">board</a> has those that have
          ended.
        </Notice>
      )}
      <div class="tiles" style={{ "--columns": `${columns}` }}>
        {shown.map((session, index) => (
          <Tile key={session.href} session={session} label={`Session ${index + 1}`} />
        ))}
      </div>
    </div>
  );
}

function Tile({ session, label }: { session: Summary; label: string }): JSX.Element {
  const entryWindow = useEntryWindow(session, ENTRIES_PER_PAGE);
  return (
    <article class={`tile ${stateClass(session)}`}>
      <header>
        <StateBadge session={session} />
        <h2>
          <a href={transcriptLink(session)}>{session.title ?? session.id}</a>
        </h2>
        <small>{workspacesOf(session)[0] ?? projectName(projectOf(session))}</small>
      </header>
      <Reason session={session} />
      <Log
        entryWindow={entryWindow}
        origin={useOrigin(session)}
        label={label}
        busy={isBusy(session) && !isInDoubt(session)}
      />
    </article>
  );
}
