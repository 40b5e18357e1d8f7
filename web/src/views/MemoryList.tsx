// The sidebar that shows a workspace's memories: the notes that its harness keeps for itself.

import type { JSX } from "preact";

import { basePath, get } from "../api/client";
import type { Memories } from "../api/types";
import { formatDateTime } from "../format";
import { basename } from "../paths";
import { Markdown } from "../text/Markdown";
import { Collapsible } from "../ui/Collapsible";
import { useLoad } from "../ui/useLoad";
import { useThrottled } from "../ui/useReloads";

const RELOAD_INTERVAL_MS = 30_000;
const INITIALLY_OPEN = 3;

interface Props {
  workspace: string;
  isPushed: boolean;
  /** An agent writes a note with a tool, so the notes are read again when the feed has grown. */
  feedTotal: number;
}

export function MemoryList({ workspace, isPushed, feedTotal }: Props): JSX.Element {
  const { value, error } = useLoad(
    async () => (isPushed ? undefined : get<Memories>(`${basePath(workspace)}/memories`)),
    [workspace, useThrottled(feedTotal, RELOAD_INTERVAL_MS)],
  );
  return (
    <aside class="sidebar memories" aria-label="Memories" tabIndex={0}>
      <h2>
        Memories <span class="count">{value?.entries.length}</span>
      </h2>
      {error && <p class="muted">{error.message}</p>}
      {value?.entries.length === 0 && (
        <p class="muted">
          loggia found none. It reads only the notes that Claude Code keeps for itself.
        </p>
      )}
      {isPushed && (
        <p class="muted">Nodes do not push their memories, so they cannot be shown here.</p>
      )}
      {value?.entries.map(({ id, content, updated, cut }, index) => (
        <Collapsible
          key={id}
          startsOpen={index < INITIALLY_OPEN}
          label={
            <span class="label" title={`${id}, ${formatDateTime(updated)}`}>
              {basename(id)}
            </span>
          }
        >
          {() => <Markdown text={cut ? `${content}…` : content} />}
        </Collapsible>
      ))}
      {value?.more && <p class="muted">More notes were left out, past the size limit.</p>}
    </aside>
  );
}
