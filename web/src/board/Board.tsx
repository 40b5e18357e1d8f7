// The home page: every session, grouped by state or by project.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { MAX_SOURCES, sourcesFor } from "../api/sources";
import type { Identity, State, Summary } from "../api/types";
import { pluralize } from "../format";
import { route, setQuery } from "../route";
import { Banner, Loading, Notice } from "../ui/Notice";
import { HARNESS_NAMES } from "./harnesses";
import { Filters } from "./Filters";
import { filterSessions } from "./filterSessions";
import { projectKey, projectName } from "./projects";
import { SessionRow } from "./SessionRow";
import { sortedSessions, listStatus, workspaceOf } from "./sessions";

const STATE_GROUPS: [string, State[]][] = [
  ["Needs you", ["waiting", "stuck"]],
  ["Working", ["working"]],
  ["Idle", ["idle"]],
  ["Ended", ["ended"]],
];
const ROWS_AT_A_TIME = 50;

export function Board({ me }: { me: Identity }): JSX.Element {
  const { indexing, unreachable, unreadable } = listStatus.value;
  return (
    <div class="page">
      <h1 class="visually-hidden">Board</h1>
      {!me.role && !me.demo && (
        <Banner>
          You are not signed in, so only registered sessions are shown.{" "}
          <a href="#/sign-in">Sign in</a> to see them all.
        </Banner>
      )}
      {unreachable.length > 0 && (
        <Banner tone="bad">
          No answer from <strong>{unreachable.join(", ")}</strong>. Sessions there are missing or
          out of date; check that the node is running.
        </Banner>
      )}
      {unreadable > 0 && (
        <Banner tone="bad">
          {pluralize(unreadable, "file or folder", "files or folders")} could not be read, so some
          sessions may be missing. Run <code>loggia doctor</code> to see where.
        </Banner>
      )}
      {sourcesFor(me).length > MAX_SOURCES && (
        <Banner>
          A node's board covers {MAX_SOURCES} workspaces at most. Open the rest under{" "}
          <a href="#/w">Workspaces</a>, or run <code>loggia gateway</code> for one board of all.
        </Banner>
      )}
      {indexing && (
        <Banner>Still reading files, the newest first. More sessions will appear.</Banner>
      )}
      <SessionGroups me={me} />
    </div>
  );
}

interface SessionGroup {
  key: string;
  name: string;
  sessions: Summary[];
}

function groupByState(sessions: Summary[]): SessionGroup[] {
  return STATE_GROUPS.map(([name, states]) => ({
    key: name,
    name,
    sessions: sessions.filter(({ state }) => states.includes(state)),
  }));
}

/** The sessions are already in the board's order, so a project that needs the user comes first. */
function groupByProject(sessions: Summary[]): SessionGroup[] {
  return [...Map.groupBy(sessions, projectKey)].map(([key, sessions]) => ({
    key,
    name: projectName(key) || "No project",
    sessions,
  }));
}

function SessionGroups({ me }: { me: Identity }): JSX.Element | null {
  const { loaded, indexing, hasMore } = listStatus.value;
  const sessions = sortedSessions.value;
  if (!loaded) return <Loading what="sessions" />;
  if (sessions.length === 0) return indexing ? null : <NoSessions me={me} />;
  const matching = filterSessions(sessions, route.value.query);
  const byProject = route.value.query.get("group") === "project";
  const groups = byProject ? groupByProject(matching) : groupByState(matching);
  const hasWorkspaces = sessions.some(workspaceOf);
  return (
    <>
      <Filters sessions={sessions}>
        <select
          aria-label="group"
          value={byProject ? "project" : ""}
          onChange={({ currentTarget }) => setQuery({ group: currentTarget.value })}
        >
          <option value="">Group by state</option>
          <option value="project">Group by project</option>
        </select>
      </Filters>
      {matching.length === 0 && (
        <Notice title="No session matches">
          <a href="#/">Clear the filters</a> to see all {sessions.length}.
        </Notice>
      )}
      {groups.map(({ key, name, sessions }) => (
        <Group key={key} name={name} sessions={sessions} hasWorkspaces={hasWorkspaces} />
      ))}
      {hasMore && (
        <p class="muted">
          These are the latest sessions. <code>loggia ls --limit</code> lists older ones.
        </p>
      )}
    </>
  );
}

function Group(props: {
  name: string;
  sessions: Summary[];
  hasWorkspaces: boolean;
}): JSX.Element | null {
  const { name, sessions, hasWorkspaces } = props;
  const [limit, setLimit] = useState(ROWS_AT_A_TIME);
  if (sessions.length === 0) return null;
  return (
    <section class="group" aria-label={name}>
      <h2>
        {name} <span class="count">{sessions.length}</span>
      </h2>
      <ul class={hasWorkspaces ? "sessions with-workspaces" : "sessions"}>
        {sessions.slice(0, limit).map((session) => (
          <SessionRow key={session.href} session={session} />
        ))}
      </ul>
      {sessions.length > limit && (
        <button onClick={() => setLimit(limit + ROWS_AT_A_TIME)}>
          Show more ({pluralize(sessions.length - limit, "session")} left)
        </button>
      )}
    </section>
  );
}

function NoSessions({ me }: { me: Identity }): JSX.Element {
  if (me.service === "gateway") {
    return (
      <Notice title="No sessions yet">
        Add a workspace with <code>loggia workspace add</code>, and join a node to it with{" "}
        <code>loggia serve --join</code>.
      </Notice>
    );
  }
  return (
    <Notice title="No sessions yet">
      Start an agent on this machine, and it appears here. loggia reads{" "}
      {new Intl.ListFormat("en-GB").format(Object.values(HARNESS_NAMES))}. To look around first, run{" "}
      <code>loggia --demo</code>.
    </Notice>
  );
}
