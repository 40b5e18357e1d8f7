// The page of a work item or pull request: its transcript, or its events if it has none.

import type { JSX } from "preact";

import { get } from "../api/client";
import type { AuditEvent, HarnessSession, Records, Registration } from "../api/types";
import { link } from "../route";
import { Transcript } from "../transcript/TranscriptPage";
import { useSummary } from "../transcript/useSummary";
import { Banner, Loading, LoadError } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";
import { EventTable } from "./EventTable";
import { useRegistrationChanges } from "./useRegistrationChanges";

/** Finds the registration of a work item, or of the work item that a pull request is linked to. */
async function loadRegistration(name: string): Promise<Registration> {
  const registrations = await get<Registration[]>("/api/v1/sessions");
  const found = registrations.find(({ ref }) => ref === name);
  return found ?? get<Registration>("/api/v1/sessions/one", { ref: name });
}

/** Loads a work item's latest events, the newest first. */
async function loadEvents(workItem: string): Promise<AuditEvent[]> {
  // Each type of change gets its own request, because reads could fill the unfiltered list.
  const types = [undefined, "session.registered", "session.linked", "session.closed"];
  const lists = await Promise.all(
    types.map((type) => get<AuditEvent[]>("/api/v1/events", { workItem, type, limit: 20 })),
  );
  const eventsById = new Map(lists.flat().map((event) => [event.id, event]));
  return [...eventsById.values()].sort((a, b) => b.id - a.id);
}

export function WorkItem({ name }: { name: string }): JSX.Element {
  const { value: item, error } = useLoad(
    () => loadRegistration(name),
    [name, useRegistrationChanges()],
  );
  if (!item) return error ? <LoadError what={name} error={error} /> : <Loading what={name} />;
  // A pull request may have a session of its own. Otherwise the work item's session is shown.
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
        <span class="muted">{item.status}</span>
      </nav>
      <TranscriptOrEvents
        key={session.harnessSessionId}
        name={name}
        item={item}
        session={session}
      />
    </>
  );
}

function TranscriptOrEvents(props: {
  name: string;
  item: Registration;
  session: HarnessSession;
}): JSX.Element {
  const { value, error } = useSummary(props.session.harnessSessionId, undefined);
  if (value) return <Transcript summary={value} />;
  if (!error) return <Loading what="the transcript" />;
  if (error.status === 404) return <WorkItemEvents name={props.name} item={props.item} />;
  return <LoadError what="the transcript" error={error} />;
}

function WorkItemEvents({ name, item }: { name: string; item: Registration }): JSX.Element {
  // Only this request's error is used. It says where the file should be, or why it is unreadable.
  const { error: transcriptError } = useLoad(
    () => get<Records>("/api/v1/sessions/transcript", { ref: name, tail: 1 }),
    [name],
  );
  // Each poll gives a new object, so compare its JSON to reload only when the item has changed.
  const { value: events, error } = useLoad(() => loadEvents(item.ref), [JSON.stringify(item)]);
  return (
    <div class="page">
      <h1>{name}</h1>
      <Banner tone="warn">
        {transcriptError?.message} <strong>Showing the work item's event trail instead.</strong> The
        transcript appears here by itself once its file does.
      </Banner>
      {events && <EventTable events={events} />}
      {error && <LoadError what="its events" error={error} />}
      {!events && !error && <Loading what="events" />}
    </div>
  );
}
