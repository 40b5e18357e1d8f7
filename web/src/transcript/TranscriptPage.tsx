// A transcript's page: its header, the chosen view of its entries, and its outline.

import type { JSX } from "preact";
import { useEffect, useLayoutEffect } from "preact/hooks";

import type { Summary } from "../api/types";
import { isInDoubt } from "../board/sessions";
import { isBusy } from "../board/sessionState";
import { shownTranscript } from "../dialogs";
import { pluralize } from "../format";
import { RequestCard } from "../requests/RequestCard";
import { SessionChanges } from "../review/SessionChanges";
import { route } from "../route";
import { Banner, Loading, LoadError } from "../ui/Notice";
import { TranscriptHeader } from "./TranscriptHeader";
import { Log } from "./Log";
import { useOrigin } from "./origin";
import { OutlineSidebar } from "./OutlineSidebar";
import { RawRecords } from "./RawRecords";
import { Replay } from "./Replay";
import { linkedEntry, useTarget } from "./target";
import { useEntryWindow } from "./useEntryWindow";
import { useOutline } from "./useOutline";
import { useSummary } from "./useSummary";

export function TranscriptPage({ id, workspace }: { id: string; workspace?: string }): JSX.Element {
  const { value, error } = useSummary(id, workspace);
  if (!value && error) return <LoadError what="this transcript" error={error} />;
  if (!value) return <Loading what="the transcript" />;
  return (
    <>
      {error && error.status > 0 && <Banner tone="bad">{error.message}</Banner>}
      <Transcript summary={value} />
    </>
  );
}

/** The page's content, for a transcript whose summary has loaded. */
export function Transcript({ summary }: { summary: Summary }): JSX.Element {
  const { query } = route.value;
  const view = query.get("view") ?? "";
  const entryWindow = useEntryWindow(summary);
  const { rewinds, start, end } = entryWindow;
  const outline = useOutline(summary);
  const origin = useOrigin(summary);
  const target = useTarget(summary.total, outline.value);
  const linked = linkedEntry();
  useEffect(() => {
    shownTranscript.value = { id: summary.id, workspace: summary.workspace };
    return () => void (shownTranscript.value = undefined);
  }, [summary.href]);

  useLayoutEffect(() => {
    const isLoaded = target && target.n >= start.peek() && target.n < end.peek();
    if (!view && !isLoaded) entryWindow.open(target?.n);
  }, [entryWindow, view, target]);
  // A log that starts at the end has loaded every later prompt, so only the others need a scan.
  const skipsLaterEntries = target !== undefined || view === "replay";
  useEffect(() => {
    if (skipsLaterEntries) void rewinds.scan();
  }, [rewinds, rewinds.resetCount.value, skipsLaterEntries]);

  const renderView = (): JSX.Element | null => {
    if (view === "outline") return null;
    if (view === "raw") return <RawRecords href={summary.href} />;
    if (view === "changes") return <SessionChanges summary={summary} />;
    if (view === "replay") {
      return <Replay entryWindow={entryWindow} origin={origin} outline={outline.value} />;
    }
    return (
      <Log
        entryWindow={entryWindow}
        origin={origin}
        label="Turns and tool calls"
        busy={isBusy(summary) && !isInDoubt(summary)}
        target={target}
      >
        <RequestCard session={summary} />
      </Log>
    );
  };
  return (
    <div class="transcript">
      <TranscriptHeader summary={summary} view={view} />
      {linked !== undefined && linked >= summary.total && (
        <Banner tone="warn">
          The link is to entry {linked}, but this transcript has only{" "}
          {pluralize(summary.total, "entry", "entries")}, numbered from 0. It may have been
          rewritten.
        </Banner>
      )}
      <div class={view === "outline" ? "columns only-outline" : "columns"}>
        {renderView()}
        <OutlineSidebar summary={summary} outline={outline} />
      </div>
    </div>
  );
}
