// The sidebar that links to a transcript's edited files, failures, subagents and prompts.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import type { Outline, Summary } from "../api/types";
import { LIST_LIMIT } from "../board/sessionList";
import { countSubagents, pluralize } from "../format";
import { basename, relativePath } from "../paths";
import { transcriptLink } from "../route";
import { stripAnsi } from "../text/ansi";
import { DiffStat } from "../text/DiffStat";
import { FileLink } from "../ui/FileLink";
import type { LoadResult } from "../ui/useLoad";
import { useSubagents } from "./useSubagents";

const INITIAL_ITEM_LIMIT = 12;

interface Props {
  summary: Summary;
  outline: LoadResult<Outline>;
}

export function OutlineSidebar({ summary, outline: { value, error } }: Props): JSX.Element {
  const { workspace, cwd } = summary;
  const entryLink = (n: number): string => transcriptLink(summary, { n });
  const relativeFolder = (path: string): string =>
    relativePath(path, cwd).slice(0, -basename(path).length);
  const renderExcerpt = (
    { n, text }: Outline["prompts"][number],
    className?: string,
  ): JSX.Element => (
    <a href={entryLink(n)} class={className} title={stripAnsi(text)}>
      <span>{stripAnsi(text) || `Entry ${n}`}</span>
    </a>
  );
  // Some harnesses give a subagent no transcript, so the call that started it is all there is.
  const hasOnlyCalls = value && countSubagents(summary) === 0;
  return (
    <aside class="sidebar" aria-label="Outline" tabIndex={0}>
      {error && (
        <p class="banner bad" role="status">
          {value ? "The outline may be out of date." : "Cannot load the outline."} {error.message}
        </p>
      )}
      {!value && !error && <small role="status">Loading the outline…</small>}
      {value?.more && (
        <small>This session is so long that some of these lists are cut short.</small>
      )}
      {value && (
        <>
          <Section name="Edited files">
            {value.files.map((file) => (
              <div class="edited-file">
                <FileLink path={file.path} workspace={workspace}>
                  <span>{basename(file.path)}</span>
                  <small>{relativeFolder(file.path)}</small>
                </FileLink>
                <a href={entryLink(file.n)} title={`Go to the first edit of ${file.path}`}>
                  <DiffStat edits={[file]} />
                </a>
              </div>
            ))}
          </Section>
          <Section name="Failures">
            {value.failures.toReversed().map((failure) => renderExcerpt(failure, "failure"))}
          </Section>
        </>
      )}
      {hasOnlyCalls && (
        <Section name="Subagents">{value.subagents.map((call) => renderExcerpt(call))}</Section>
      )}
      {countSubagents(summary) > 0 && <Subagents summary={summary} />}
      {value && (
        <Section name="Prompts">{value.prompts.map((prompt) => renderExcerpt(prompt))}</Section>
      )}
    </aside>
  );
}

/** The outline has no titles or states of subagents, so these come from the list of transcripts. */
function Subagents({ summary }: { summary: Summary }): JSX.Element {
  const subagentCount = countSubagents(summary);
  const { value: subagentSummaries = [], error } = useSubagents(summary);
  return (
    <>
      <Section name="Subagents" count={subagentCount}>
        {subagentSummaries.map((subagent) => (
          <a href={transcriptLink(subagent)} title={subagent.title}>
            <span>{subagent.title ?? subagent.id}</span>
            <small class={`state ${subagent.state}`}>{subagent.state}</small>
          </a>
        ))}
      </Section>
      {error && <small>Cannot list the subagents. {error.message}</small>}
      {!error && subagentCount > LIST_LIMIT && (
        <small>The newest {pluralize(LIST_LIMIT, "subagent")} are listed.</small>
      )}
    </>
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
