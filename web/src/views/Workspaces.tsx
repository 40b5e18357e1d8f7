import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";

import { follow } from "../api/changes";
import { baseOf, get } from "../api/client";
import { identify } from "../api/identity";
import type { Identity, Memories } from "../api/types";
import { needsYou, ranked, standing, workspaceOf } from "../board/sessions";
import { dateAndTime, lastName } from "../format";
import { link } from "../route";
import { Markdown } from "../text/Markdown";
import { Conversation } from "../transcript/conversation";
import { Log } from "../transcript/Log";
import { Fold } from "../ui/Fold";
import { Notice } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";

/** A feed is committed a moment after the change that it follows. */
const FEED_LAG = 300;

export function Workspaces({ me }: { me: Identity }): JSX.Element {
  useEffect(() => void identify(), []);
  if (me.workspaces.length === 0) {
    return (
      <Notice title="No workspaces">
        {me.role ? (
          <>
            Add one with <code>loggia workspace add</code>.
          </>
        ) : (
          <>
            <a href="#/sign-in">Sign in</a> to see them.
          </>
        )}
      </Notice>
    );
  }
  const sessions = Map.groupBy(ranked.value, workspaceOf);
  return (
    <div class="page">
      <h1>Workspaces</h1>
      <table class="grid">
        <thead>
          <tr>
            {["Workspace", "Kind", "Sessions", "Need you"].map((name) => (
              <th>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {me.workspaces.map(({ id, kind, cwd }) => (
            <tr key={id} data-row>
              <td>
                <a href={link(["w", id])}>{id}</a>
              </td>
              <td>
                {kind} <small>{cwd}</small>
                {standing.value.unreachable.includes(id) && (
                  <span class="refused">unreachable</span>
                )}
              </td>
              <td>{sessions.get(id)?.length ?? 0}</td>
              <td>{sessions.get(id)?.filter(needsYou).length ?? 0}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A workspace's feed, with its memories beside it. */
export function Workspace({ id }: { id: string }): JSX.Element {
  const conversation = useMemo(() => new Conversation(`${baseOf(id)}/transcript`), [id]);
  const place = useMemo(() => ({ workspace: id, isOneTranscript: false, subagents: 0 }), [id]);
  useEffect(() => {
    let timer = 0;
    conversation.poll();
    const stop = follow(baseOf(id), () => {
      conversation.poll();
      clearTimeout(timer);
      timer = setTimeout(() => conversation.poll(), FEED_LAG);
    });
    return () => {
      clearTimeout(timer);
      stop();
    };
  }, [conversation]);
  const page = conversation.pages.value.at(-1);
  return (
    <div class="transcript">
      <header class="heading">
        <h1>{id}</h1>
        <p class="facts last">
          <span>Every session's entries, in one feed</span>
          <a href={link([], { workspace: id })}>Its sessions</a>
        </p>
      </header>
      <div class="columns">
        {page?.supported === false ? (
          <Notice title="This harness is not supported">
            loggia cannot read {page.runtime}'s transcripts.
          </Notice>
        ) : (
          <Log conversation={conversation} place={place} label="Feed" busy={page?.live ?? false} />
        )}
        <MemoryList workspace={id} />
      </div>
    </div>
  );
}

function MemoryList({ workspace }: { workspace: string }): JSX.Element {
  const { value, refusal } = useLoad(
    () => get<Memories>(`${baseOf(workspace)}/memories`),
    [workspace],
    30_000,
  );
  return (
    <aside class="rail memories" aria-label="Memories" tabIndex={0}>
      <h2>
        Memories <span class="count">{value?.entries.length}</span>
      </h2>
      {refusal && <p class="quiet">{refusal.message}</p>}
      {value?.entries.length === 0 && (
        <p class="quiet">Notes that the harness keeps for itself appear here. It has none yet.</p>
      )}
      {value?.entries.map(({ id, content, updated, cut }, index) => (
        <Fold
          key={id}
          startsOpen={index < 3}
          label={
            <span class="label" title={`${id}, ${dateAndTime(updated)}`}>
              {lastName(id)}
            </span>
          }
        >
          {() => <Markdown text={cut ? `${content}…` : content} />}
        </Fold>
      ))}
      {value?.more && <p class="quiet">More notes were left out, past the size limit.</p>}
    </aside>
  );
}
