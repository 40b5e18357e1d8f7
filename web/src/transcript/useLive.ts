import { useEffect, useMemo, useState } from "preact/hooks";

import { follow } from "../api/changes";
import { asRefusal, get, hrefOf } from "../api/client";
import type { Summary } from "../api/types";
import { changesBase } from "../board/sessions";
import type { Loaded } from "../ui/useLoad";
import { Conversation } from "./conversation";

/** A transcript's summary, kept up to date. One that is missing is shown once it appears. */
export function useSummary(id: string, workspace: string | undefined): Loaded<Summary> {
  const [loaded, setLoaded] = useState<Loaded<Summary>>({});
  useEffect(() => {
    const href = hrefOf(id, workspace);
    let latest = 0;
    const load = async (): Promise<void> => {
      const turn = ++latest;
      const outcome: Loaded<Summary> = await get<Summary>(href).then(
        (value) => ({ value }),
        (error: unknown) => ({ refusal: asRefusal(error) }),
      );
      const isPassing =
        outcome.refusal && (outcome.refusal.status === 0 || outcome.refusal.status >= 500);
      if (turn === latest) setLoaded(({ value }) => (isPassing ? { value, ...outcome } : outcome));
    };
    void load();
    const stop = follow(changesBase(workspace), (change) => {
      if (change.event === "summary") {
        if (change.data.href !== href) return;
        latest++;
        setLoaded({ value: change.data });
      } else if (change.event === "gone") {
        if (change.data.id === id) void load();
      } else if (
        change.event === "down"
          ? change.status > 0
          : change.event === "open" || change.data.workspace === workspace
      ) {
        void load();
      }
    });
    return () => {
      latest++;
      stop();
    };
  }, [id, workspace]);
  return loaded;
}

/** Its entries, read again whenever the summary is another. */
export function useConversation(summary: Summary, pageSize?: number): Conversation {
  const conversation = useMemo(
    () => new Conversation(`${summary.href}/lines`, pageSize),
    [summary.href],
  );
  useEffect(() => conversation.poll(), [conversation, summary]);
  return conversation;
}
