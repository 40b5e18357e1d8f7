// One workspace's page: its feed, with its memories beside it.

import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";

import { subscribeToChanges } from "../api/changes";
import { basePath } from "../api/client";
import { link } from "../route";
import { EntryWindow } from "../transcript/entryWindow";
import { Log } from "../transcript/Log";
import { Notice } from "../ui/Notice";
import { MemoryList } from "./MemoryList";

/**
 * Entries reach the feed shortly after their change is announced, so it is polled again after this
 * delay.
 */
const FEED_LAG_MS = 300;

export function Workspace({ id }: { id: string }): JSX.Element {
  const entryWindow = useMemo(() => new EntryWindow(`${basePath(id)}/transcript`), [id]);
  const origin = useMemo(() => ({ workspace: id, isOneTranscript: false, subagentCount: 0 }), [id]);
  useEffect(() => {
    let timer = 0;
    entryWindow.poll();
    const unsubscribe = subscribeToChanges(basePath(id), () => {
      entryWindow.poll();
      clearTimeout(timer);
      timer = setTimeout(() => entryWindow.poll(), FEED_LAG_MS);
    });
    return () => {
      clearTimeout(timer);
      unsubscribe();
    };
  }, [entryWindow]);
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
          <Log entryWindow={entryWindow} origin={origin} label="Feed" busy={page?.live ?? false} />
        )}
        <MemoryList workspace={id} />
      </div>
    </div>
  );
}
