// The page that lists the workspaces.

import type { JSX } from "preact";
import { useEffect } from "preact/hooks";

import { get } from "../api/client";
import { refreshIdentity } from "../api/identity";
import { readFirstPages } from "../api/readings";
import type { Identity, Overview } from "../api/types";
import { listStatus, sessionsNeedingAttention, sortedSessions } from "../board/sessions";
import { formatExact } from "../format";
import { link } from "../route";
import { Banner, Notice } from "../ui/Notice";
import { Table } from "../ui/Table";
import { useLoad } from "../ui/useLoad";
import { useThrottled, useTicks } from "../ui/useReloads";
import { WorkspaceConflicts } from "./WorkspaceConflicts";

/** No stream reports a workspace that has no sessions yet, or two nodes that claim one. */
const POLL_INTERVAL_MS = 30_000;
const RECOUNT_INTERVAL_MS = 2000;

type Counts = Pick<Overview, "total" | "states">;

/** Returns the counts of each workspace that gave them. A gateway gives them all in one answer. */
async function loadCounts({ service, workspaces }: Identity): Promise<Map<string, Counts>> {
  const ids = workspaces.map(({ id }) => id);
  if (service === "node") {
    const readings = await readFirstPages<Overview>(ids, "/overview", {});
    return new Map(
      readings.flatMap(({ source = "", pages }) => pages.map((page) => [source, page] as const)),
    );
  }
  const { workspaces: counted = [], unreachable = [] } = await get<Overview>("/api/v1/overview");
  const answered = ids.filter((id) => !unreachable.includes(id));
  return new Map([
    ...answered.map((id): [string, Counts] => [id, { total: 0, states: {} }]),
    ...counted.map((counts): [string, Counts] => [counts.id, counts]),
  ]);
}

export function Workspaces({ me }: { me: Identity }): JSX.Element {
  const ticks = useTicks(POLL_INTERVAL_MS);
  // The list of workspaces is part of the identity.
  useEffect(() => void refreshIdentity(), [ticks]);
  const { unreachable } = listStatus.value;
  const signs = [sortedSessions.value.length, sessionsNeedingAttention.value.length, unreachable];
  const { value: counts, error } = useLoad(
    () => loadCounts(me),
    [me, useThrottled(signs.join(), RECOUNT_INTERVAL_MS)],
  );
  if (me.workspaces.length === 0) {
    return (
      <Notice title="No workspaces">
        {me.role === "admin" && <a href="#/admin">Add one.</a>}
        {me.role && me.role !== "admin" && "Your token may read none."}
        {!me.role && (
          <>
            <a href="#/sign-in">Sign in</a> to see them.
          </>
        )}
      </Notice>
    );
  }
  const renderCount = (id: string, pick: (counts: Counts) => number): string => {
    if (!counts) return error ? "unknown" : "…";
    const own = counts.get(id);
    return own && !unreachable.includes(id) ? formatExact(pick(own)) : "unknown";
  };
  const needingAttention = ({ states }: Counts): number =>
    (states.waiting ?? 0) + (states.stuck ?? 0);
  return (
    <div class="page">
      <h1>Workspaces</h1>
      {error && <Banner tone="bad">Cannot count the sessions. {error.message}</Banner>}
      {me.role === "admin" && <WorkspaceConflicts org={me.org} reloads={ticks} />}
      <Table
        items={me.workspaces}
        keyOf={({ id }) => id}
        columns={[
          { name: "Workspace", render: ({ id }) => <a href={link(["w", id])}>{id}</a> },
          {
            name: "Kind",
            render: ({ id, kind, cwd }) => (
              <>
                {kind} <small>{cwd}</small>
                {unreachable.includes(id) && <span class="error-text">unreachable</span>}
              </>
            ),
          },
          { name: "Sessions", render: ({ id }) => renderCount(id, ({ total }) => total) },
          { name: "Need you", render: ({ id }) => renderCount(id, needingAttention) },
        ]}
      />
    </div>
  );
}
