// The sidebar that links to a transcript's edited files, failures and subagents.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { basePath, get } from "../api/client";
import type { Listing, Summary } from "../api/types";
import { countSubagents, pluralize, basename } from "../format";
import { transcriptLink } from "../route";
import { stripAnsi } from "../text/ansi";
import { useLoad } from "../ui/useLoad";
import type { Outline } from "./outline";

const INITIAL_ITEM_LIMIT = 12;
const MAX_LISTED_SUBAGENTS = 1000;
const SUBAGENT_POLL_INTERVAL_MS = 3000;

export function OutlineSidebar({
  summary,
  outline,
}: {
  summary: Summary;
  outline: Outline;
}): JSX.Element {
  const { id, workspace, state, cwd } = summary;
  const subagentCount = countSubagents(summary);
  const { value: subagentSummaries = [], error } = useLoad(
    async () => {
      if (subagentCount === 0) return [];
      const query = { parent: id, limit: MAX_LISTED_SUBAGENTS };
      const listing = await get<Listing>(`${basePath(workspace)}/transcripts`, query);
      return listing.transcripts;
    },
    [id, subagentCount, state],
    state === "working" ? SUBAGENT_POLL_INTERVAL_MS : undefined,
  );
  outline.trackChanges();
  const entryLink = (n: number): string => transcriptLink(summary, { n });
  const relativeFolder = (path: string): string =>
    path.replace(`${cwd}/`, "").slice(0, -basename(path).length);
  return (
    <aside class="sidebar" aria-label="Outline">
      <Section name="Edited files">
        {outline.editedFiles().map(({ path, n, editCount }) => (
          <a href={entryLink(n)} title={path}>
            <span>{basename(path)}</span>
            <small>{relativeFolder(path)}</small>
            {editCount > 1 && <span class="count">{editCount}</span>}
          </a>
        ))}
      </Section>
      <Section name="Failures">
        {outline.failures().map(({ n, text }) => (
          <a href={entryLink(n)} class="failure" title={text}>
            <span>{stripAnsi(text) || `Entry ${n}`}</span>
          </a>
        ))}
      </Section>
      <Section name="Subagents" count={subagentCount}>
        {subagentSummaries.map((subagent) => (
          <a href={transcriptLink(subagent)} title={subagent.title}>
            <span>{subagent.title ?? subagent.id}</span>
            <small class={`state ${subagent.state}`}>{subagent.state}</small>
          </a>
        ))}
      </Section>
      {error && <small>Cannot list the subagents. {error.message}</small>}
      {!error && subagentCount > MAX_LISTED_SUBAGENTS && (
        <small>The newest {pluralize(MAX_LISTED_SUBAGENTS, "subagent")} are listed.</small>
      )}
      {outline.unscanned.value > 0 && (
        <button disabled={outline.scanning.value} onClick={() => outline.scan()}>
          Scan {pluralize(outline.unscanned.value, "earlier entry", "earlier entries")}
        </button>
      )}
    </aside>
  );
}

interface SectionProps {
  name: string;
  /** How many items there are, if that may be more than are listed. */
  count?: number;
  children: ComponentChildren[];
}

function Section({ name, count, children }: SectionProps): JSX.Element {
  const [limit, setLimit] = useState(INITIAL_ITEM_LIMIT);
  return (
    <section>
      <h2>
        {name} <span class="count">{count ?? children.length}</span>
      </h2>
      <ul>
        {children.slice(0, limit).map((item) => (
          <li>{item}</li>
        ))}
      </ul>
      {children.length > limit && <button onClick={() => setLimit(limit * 4)}>Show more</button>}
    </section>
  );
}
