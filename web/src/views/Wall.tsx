import type { JSX } from "preact";
import { useRef } from "preact/hooks";

import type { Summary } from "../api/types";
import { Filters, filtered } from "../board/Filters";
import { ranked, standing, workspaceOf } from "../board/sessions";
import { lastName } from "../format";
import { route, transcriptLink } from "../route";
import { Log } from "../transcript/Log";
import { isBusy, usePlace } from "../transcript/TranscriptPanel";
import { useConversation } from "../transcript/useLive";
import { Loading, Notice } from "../ui/Notice";
import { StateMark } from "../ui/StateMark";

const TILES = 9;
const ENTRIES_PER_PAGE = 24;

export function Wall(): JSX.Element {
  const live = ranked.value.filter(({ state }) => state !== "ended");
  const chosen = filtered(live, route.value.query).slice(0, TILES);
  // A tile keeps its place for as long as it is shown.
  const order = useRef<string[]>([]);
  const hrefs = chosen.map(({ href }) => href);
  order.current = [...new Set([...order.current.filter((href) => hrefs.includes(href)), ...hrefs])];
  chosen.sort((a, b) => order.current.indexOf(a.href) - order.current.indexOf(b.href));

  if (!standing.value.listed) return <Loading what="sessions" />;
  return (
    <div class="wall">
      <h1 class="unseen">Wall</h1>
      {live.length > 0 && <Filters all={live} />}
      {chosen.length === 0 && (
        <Notice title="No live session to show">
          Up to nine appear here as they start. The <a href="#/">board</a> has those that have
          ended.
        </Notice>
      )}
      <div
        class="tiles"
        style={{ "--columns": `${chosen.length === 4 ? 2 : Math.min(chosen.length, 3)}` }}
      >
        {chosen.map((session, index) => (
          <Tile key={session.href} session={session} label={`Session ${index + 1}`} />
        ))}
      </div>
    </div>
  );
}

function Tile({ session, label }: { session: Summary; label: string }): JSX.Element {
  const conversation = useConversation(session, ENTRIES_PER_PAGE);
  return (
    <article class={`tile ${session.state}`}>
      <header>
        <StateMark session={session} />
        <h2>
          <a href={transcriptLink(session)}>{session.title ?? session.id}</a>
        </h2>
        <small>{workspaceOf(session) ?? lastName(session.cwd)}</small>
      </header>
      {session.reason && <p class={`reason ${session.state}`}>{session.reason}</p>}
      <Log
        conversation={conversation}
        place={usePlace(session)}
        label={label}
        busy={isBusy(session)}
      />
    </article>
  );
}
