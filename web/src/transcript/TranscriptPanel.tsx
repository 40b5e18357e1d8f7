import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo } from "preact/hooks";

import type { Summary } from "../api/types";
import { route } from "../route";
import { Banner, Loading, Refused } from "../ui/Notice";
import type { Place } from "./rowProps";
import { Heading } from "./Heading";
import { Log } from "./Log";
import { Rail } from "./Rail";
import { Records } from "./Records";
import { Replay } from "./Replay";
import { useConversation, useSummary } from "./useLive";

export function TranscriptPanel({
  id,
  workspace,
}: {
  id: string;
  workspace?: string;
}): JSX.Element {
  const { value, refusal } = useSummary(id, workspace);
  if (!value)
    return refusal ? (
      <Refused what="this transcript" refusal={refusal} />
    ) : (
      <Loading what="the transcript" />
    );
  return (
    <>
      {refusal && refusal.status > 0 && <Banner tone="bad">{refusal.message}</Banner>}
      <Transcript summary={value} />
    </>
  );
}

export function usePlace({ workspace, cwd, subagents }: Summary): Place {
  return useMemo(
    () => ({ workspace, cwd, isOneTranscript: true, subagents: subagents.length }),
    [workspace, cwd, subagents.length],
  );
}

export const isBusy = ({ state }: Summary): boolean => state !== "idle" && state !== "ended";

export function Transcript({ summary }: { summary: Summary }): JSX.Element {
  const { query } = route.value;
  const view = query.get("view") ?? "";
  const target = /^\d+$/.test(query.get("n") ?? "") ? Number(query.get("n")) : undefined;
  const conversation = useConversation(summary);
  const { outline, start, end } = conversation;
  const place = usePlace(summary);

  useLayoutEffect(() => {
    const isLoaded = target !== undefined && target >= start.peek() && target < end.peek();
    if (!view && !isLoaded) conversation.open(target);
  }, [conversation, view, target]);
  useEffect(() => void outline.scan(), [outline, outline.restarts.value]);

  return (
    <div class="transcript">
      <Heading summary={summary} view={view} />
      <div class="columns">
        {view === "raw" ? (
          <Records href={summary.href} />
        ) : view === "replay" ? (
          <Replay conversation={conversation} place={place} />
        ) : (
          <Log
            conversation={conversation}
            place={place}
            label="Turns and tool calls"
            busy={isBusy(summary)}
            target={target}
          />
        )}
        <Rail summary={summary} outline={outline} />
      </div>
    </div>
  );
}
