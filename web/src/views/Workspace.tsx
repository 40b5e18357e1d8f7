// One workspace's page: its feed, with its memories beside it.

import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";

import { subscribeToChanges } from "../api/changes";
import { basePath } from "../api/client";
import type { Identity } from "../api/types";
import { link } from "../route";
import { EntryWindow } from "../transcript/entryWindow";
import { Log } from "../transcript/Log";
import { rememberedTarget } from "../transcript/target";
import { Notice } from "../ui/Notice";
import { MemoryList } from "./MemoryList";

/** Entries reach the feed shortly after their change is announced, so it is read after this delay. */
const FEED_LAG_MS = 300;

export function Workspace({ id, me }: { id: string; me: Identity }): JSX.Element {
  const entryWindow = useMemo(() => new EntryWindow(`${basePath(id)}/transcript`), [id]);
  const origin = useMemo(() => ({ workspace: id, isOneTranscript: false, subagentCount: 0 }), [id]);
  const target = useMemo(rememberedTarget, [entryWindow]);
  useEffect(() => {
    let timer = 0;
    let lastChange = 0;
    const poll = (): void => {
      entryWindow.poll();
      const mayBeTooEarly = performance.now() - lastChange < FEED_LAG_MS / 2;
      timer = mayBeTooEarly ? setTimeout(poll, FEED_LAG_MS) : 0;
    };
    entryWindow.open(target?.n);
    const unsubscribe = subscribeToChanges(basePath(id), (change) => {
      if (change.event === "gone") entryWindow.removeSession(change.data.id);
      // A deletion may be among the changes that were missed.
      const mayHaveMissed = change.event === "open" || change.event === "refresh";
      if (mayHaveMissed && entryWindow.pages.peek().length > 0 && entryWindow.isFollowing())
        entryWindow.open();
      timer ||= setTimeout(poll, FEED_LAG_MS);
      lastChange = performance.now();
    });
    return () => {
      clearTimeout(timer);
      entryWindow.close();
      unsubscribe();
    };
  }, [entryWindow]);
  const isPushed = me.workspaces.some((one) => one.id === id && one.kind === "pushed");
  const page = entryWindow.pages.value.at(-1);
  return (
    <div class="transcript">
      <header class="heading">
        <h1>{id}</h1>
        <p class="details last">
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
          <Log
            entryWindow={entryWindow}
            origin={origin}
            label="Feed"
            target={target}
            busy={page?.live ?? false}
          />
        )}
        <MemoryList workspace={id} isPushed={isPushed} feedTotal={entryWindow.total.value} />
      </div>
    </div>
  );
}
