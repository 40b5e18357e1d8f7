import type { JSX } from "preact";

import { get } from "../api/client";
import type { AuditEvent, HarnessSession, Registration } from "../api/types";
import { ranked } from "../board/sessions";
import { dateAndTime } from "../format";
import { link } from "../route";
import { Transcript } from "../transcript/TranscriptPanel";
import { useSummary } from "../transcript/useLive";
import { Banner, Loading, Notice, Refused } from "../ui/Notice";
import { StateMark } from "../ui/StateMark";
import { useLoad } from "../ui/useLoad";
import { EventTable } from "./EventTable";

/** A registration changes no summary while its file is missing, so it is polled. */
const POLL_EVERY = 5000;

export function WorkItems(): JSX.Element {
  const { value, refusal } = useLoad(() => get<Registration[]>("/api/v1/sessions"), [], POLL_EVERY);
  if (refusal) return <Refused what="work items" refusal={refusal} />;
  if (!value) return <Loading what="work items" />;
  if (value.length === 0) {
    return (
      <Notice title="No work items yet">
        Tie an issue to a session with <code>loggia register</code>, or as sessions start with{" "}
        <code>loggia hook</code>.
      </Notice>
    );
  }
  const sessions = new Map(ranked.value.map((session) => [session.id, session]));
  const items = value.toReversed().sort((a, b) => a.status.localeCompare(b.status));
  return (
    <div class="page">
      <h1>Work items</h1>
      <table class="grid">
        <thead>
          <tr>
            {["Work item", "Status", "Session", "Pull requests", "Registered"].map((name) => (
              <th>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => {
            const session = sessions.get(item.harnessSessionId);
            return (
              <tr key={item.ref} data-row>
                <td>
                  <a href={link(["work", item.ref])}>{item.ref}</a>
                </td>
                <td>{item.status}</td>
                <td>
                  {session && <StateMark session={session} />}{" "}
                  {session?.title ?? <code>{item.harnessSessionId}</code>}
                </td>
                <td>
                  {item.pullRequests.map(({ ref }) => (
                    <a class="chip" href={link(["work", ref])}>
                      {ref}
                    </a>
                  ))}
                </td>
                <td class="quiet">{dateAndTime(item.createdAt)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

/** A work item's session, or a pull request's. */
export function WorkItem({ name }: { name: string }): JSX.Element {
  const { value: item, refusal } = useLoad(
    async () => {
      const found = (await get<Registration[]>("/api/v1/sessions")).find(({ ref }) => ref === name);
      return found ?? get<Registration>("/api/v1/sessions/one", { ref: name });
    },
    [name],
    POLL_EVERY,
  );
  if (!item) return refusal ? <Refused what={name} refusal={refusal} /> : <Loading what={name} />;
  const session = item.pullRequests.find(({ ref }) => ref === name)?.session ?? item;
  return (
    <>
      <nav class="refs" aria-label="This work item and its pull requests">
        {[item, ...item.pullRequests].map(({ ref }) => (
          <a
            class="chip"
            href={link(["work", ref])}
            aria-current={ref === name ? "page" : undefined}
          >
            {ref}
          </a>
        ))}
        <span class="quiet">{item.status}</span>
      </nav>
      <SessionOrTrail key={session.harnessSessionId} name={name} item={item} session={session} />
    </>
  );
}

function SessionOrTrail(props: {
  name: string;
  item: Registration;
  session: HarnessSession;
}): JSX.Element {
  const { value, refusal } = useSummary(props.session.harnessSessionId, undefined);
  if (value) return <Transcript summary={value} />;
  if (!refusal) return <Loading what="the transcript" />;
  return refusal.status === 404 ? (
    <Trail {...props} />
  ) : (
    <Refused what="the transcript" refusal={refusal} />
  );
}

function Trail({ name, item }: { name: string; item: Registration }): JSX.Element {
  // This route's refusal says where the file was looked for, or why it cannot be read.
  const { refusal: why } = useLoad(
    () => get("/api/v1/sessions/transcript", { ref: name, tail: 1 }),
    [name],
  );
  const { value: events, refusal } = useLoad(async () => {
    // Changes are asked for by name, since reads could crowd them out.
    const types = [undefined, "session.registered", "session.linked", "session.closed"];
    const lists = await Promise.all(
      types.map((type) =>
        get<AuditEvent[]>("/api/v1/events", { workItem: item.ref, type, limit: 20 }),
      ),
    );
    return [...new Map(lists.flat().map((event) => [event.id, event])).values()].sort(
      (a, b) => b.id - a.id,
    );
  }, [JSON.stringify(item)]);
  return (
    <div class="page">
      <h1>{name}</h1>
      <Banner tone="warn">
        {why?.message} <strong>Showing the work item's event trail instead.</strong> The transcript
        appears here by itself once its file does.
      </Banner>
      {events ? (
        <EventTable events={events} />
      ) : refusal ? (
        <Refused what="its events" refusal={refusal} />
      ) : (
        <Loading what="events" />
      )}
    </div>
  );
}
