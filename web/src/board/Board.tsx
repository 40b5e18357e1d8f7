// The home page: every session, grouped by state or by project.

import type { JSX } from "preact";
import { useEffect } from "preact/hooks";

import { reconnecting } from "../api/changes";
import type { Identity } from "../api/types";
import { formatExact, pluralize } from "../format";
import { useRemembered } from "../place";
import { route, setQuery } from "../route";
import { Banner, Loading, Notice } from "../ui/Notice";
import { Filters } from "./Filters";
import { groupByProject, groupByState, type SessionGroup } from "./groups";
import { HARNESS_NAMES } from "./harnesses";
import { isListComplete, ListBanners } from "./ListBanners";
import { SessionRow } from "./SessionRow";
import { listStatus, sortedSessions, workspacesOf } from "./sessions";
import { setShownOrder } from "./shownOrder";
import { useMatchingSessions } from "./useMatchingSessions";

const ROWS_AT_A_TIME = 50;

export function Board({ me }: { me: Identity }): JSX.Element {
  const renderSessions = (): JSX.Element | null => {
    if (!listStatus.value.loaded) return <Loading what="sessions" />;
    if (sortedSessions.value.length > 0) return <SessionGroups me={me} />;
    return isListComplete() ? <NoSessions me={me} /> : null;
  };
  return (
    <div class="page">
      <h1 class="visually-hidden">Board</h1>
      <ListBanners me={me} />
      {renderSessions()}
    </div>
  );
}

function SessionGroups({ me }: { me: Identity }): JSX.Element {
  const { sessions, counts, isLoading, error, warning, loadOlder } = useMatchingSessions(me);
  const byProject = route.value.query.get("group") === "project";
  const groups = (byProject ? groupByProject : groupByState)(sessions, counts);
  const hasWorkspaces = sessions.some((session) => workspacesOf(session).length > 0);
  setShownOrder(groups.flatMap((group) => group.sessions));
  return (
    <>
      <Filters>
        <select
          aria-label="group"
          value={byProject ? "project" : ""}
          onChange={({ currentTarget }) => setQuery({ group: currentTarget.value })}
        >
          <option value="">Group by state</option>
          <option value="project">Group by project</option>
        </select>
      </Filters>
      {error && <Banner tone="bad">Cannot look through the older sessions. {error.message}</Banner>}
      {warning && isListComplete() && <Banner tone="warn">{warning}</Banner>}
      {sessions.length === 0 && isLoading && <Loading what="older sessions" />}
      {sessions.length === 0 && !isLoading && !error && (
        <Notice title="No session matches">
          <a href="#/">Clear the filters</a> to see them all.
        </Notice>
      )}
      {groups.map((group) => (
        <Group key={group.key} group={group} hasWorkspaces={hasWorkspaces} loadOlder={loadOlder} />
      ))}
      {byProject && loadOlder && <button onClick={loadOlder}>Load older projects</button>}
    </>
  );
}

interface GroupProps {
  group: SessionGroup;
  hasWorkspaces: boolean;
  loadOlder?: () => void;
}

function Group(props: GroupProps): JSX.Element | null {
  const { key, name, sessions, total } = props.group;
  const [limit, setLimit] = useRemembered(`rows of ${key}`, ROWS_AT_A_TIME);
  const shownCount = Math.min(limit, sessions.length);
  const wantsOlder = limit > ROWS_AT_A_TIME && shownCount < Math.min(limit, total);
  useEffect(() => {
    if (wantsOlder) props.loadOlder?.();
  });
  if (sessions.length === 0) return null;
  return (
    <section class="group" aria-label={name}>
      <h2>
        {name} <span class="count">{formatExact(total)}</span>
        {reconnecting.value && <small> when loggia last answered</small>}
      </h2>
      <ul class={props.hasWorkspaces ? "sessions with-workspaces" : "sessions"}>
        {sessions.slice(0, limit).map((session) => (
          <SessionRow key={session.href} session={session} />
        ))}
      </ul>
      {total > shownCount && (
        <button onClick={() => setLimit(limit + ROWS_AT_A_TIME)}>
          Show more ({pluralize(total - shownCount, "session")} left)
        </button>
      )}
    </section>
  );
}

function NoSessions({ me }: { me: Identity }): JSX.Element {
  if (!me.role) {
    return (
      <Notice title="No registered sessions">
        Any other session appears only once you <a href="#/sign-in">sign in</a>.
      </Notice>
    );
  }
  if (me.service === "gateway" && me.role === "admin") {
    return (
      <Notice title="No sessions yet">
        <a href="#/admin">Add a workspace</a>, and join a node to it with{" "}
        <code>loggia serve --join</code>.
      </Notice>
    );
  }
  if (me.service === "gateway" || !me.readsApi) {
    return <Notice title="No sessions yet">The workspaces that you may read have none.</Notice>;
  }
  return (
    <Notice title="No sessions yet">
      Start an agent on this machine, and it appears here. loggia reads{" "}
      {new Intl.ListFormat("en-GB").format(Object.values(HARNESS_NAMES))}. To look around first, run{" "}
      <code>loggia --demo</code>.
    </Notice>
  );
}
