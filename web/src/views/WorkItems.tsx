// The page that lists the registered work items.

import type { JSX } from "preact";

import { get } from "../api/client";
import type { Registration } from "../api/types";
import { sortedSessions } from "../board/sessions";
import { formatDateTime } from "../format";
import { link } from "../route";
import { Loading, Notice, LoadError } from "../ui/Notice";
import { StateBadge } from "../ui/StateBadge";
import { Table } from "../ui/Table";
import { useLoad } from "../ui/useLoad";
import { useRegistrationChanges } from "./useRegistrationChanges";

export function WorkItems(): JSX.Element {
  const { value, error } = useLoad(
    () => get<Registration[]>("/api/v1/sessions"),
    [useRegistrationChanges()],
  );
  if (error) return <LoadError what="work items" error={error} />;
  if (!value) return <Loading what="work items" />;
  if (value.length === 0) {
    return (
      <Notice title="No work items yet">
        Tie an issue to a session with <code>loggia register</code>, or as sessions start with{" "}
        <code>loggia hook</code>.
      </Notice>
    );
  }
  const sessions = new Map(sortedSessions.value.map((session) => [session.id, session]));
  // Active items come before closed ones, and the newest comes first within each status.
  const items = value.toReversed().sort((a, b) => a.status.localeCompare(b.status));
  const renderSession = ({ harnessSessionId }: Registration): JSX.Element => {
    const session = sessions.get(harnessSessionId);
    return (
      <>
        {session && <StateBadge session={session} />}{" "}
        {session?.title ?? <code>{harnessSessionId}</code>}
      </>
    );
  };
  const renderPullRequest = ({ ref }: { ref: string }): JSX.Element => (
    <a class="chip" href={link(["work", ref])}>
      {ref}
    </a>
  );
  return (
    <div class="page">
      <h1>Work items</h1>
      <Table
        items={items}
        keyOf={({ ref }) => ref}
        columns={[
          { name: "Work item", render: ({ ref }) => <a href={link(["work", ref])}>{ref}</a> },
          { name: "Status", render: ({ status }) => status },
          { name: "Session", render: renderSession },
          { name: "Pull requests", render: (item) => item.pullRequests.map(renderPullRequest) },
          { name: "Registered", class: "muted", render: (item) => formatDateTime(item.createdAt) },
        ]}
      />
    </div>
  );
}
