import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { baseOf, get } from "../api/client";
import type { Listing, Summary } from "../api/types";
import { counted, lastName } from "../format";
import { transcriptLink } from "../route";
import { withoutColours } from "../text/Output";
import { useLoad } from "../ui/useLoad";
import type { Outline } from "./outline";

const ITEMS_AT_A_TIME = 12;

export function Rail({ summary, outline }: { summary: Summary; outline: Outline }): JSX.Element {
  const { id, workspace, subagents, state, cwd } = summary;
  const { value: children } = useLoad(
    async () =>
      subagents.length > 0 &&
      get<Listing>(`${baseOf(workspace)}/transcripts`, { parent: id, limit: 1000 }),
    [id, subagents.length, state],
    state === "working" ? 3000 : undefined,
  );
  void outline.version.value;
  const at = (n: number): string => transcriptLink(summary, { n });
  return (
    <aside class="rail" aria-label="Outline">
      <Section name="Edited files">
        {outline.files().map(({ path, n, edits }) => (
          <a href={at(n)} title={path}>
            <span>{lastName(path)}</span>
            <small>{path.replace(`${cwd}/`, "").slice(0, -lastName(path).length)}</small>
            {edits > 1 && <span class="count">{edits}</span>}
          </a>
        ))}
      </Section>
      <Section name="Failures">
        {outline.failures().map(({ n, text }) => (
          <a href={at(n)} class="failure" title={text}>
            <span>{withoutColours(text) || `Entry ${n}`}</span>
          </a>
        ))}
      </Section>
      <Section name="Subagents">
        {(children ? children.transcripts : []).map((child) => (
          <a href={transcriptLink(child)} title={child.title}>
            <span>{child.title ?? child.id}</span>
            <small class={`state ${child.state}`}>{child.state}</small>
          </a>
        ))}
      </Section>
      {outline.unscanned.value > 0 && (
        <button disabled={outline.scanning.value} onClick={() => outline.scan()}>
          Scan {counted(outline.unscanned.value, "earlier entry", "earlier entries")}
        </button>
      )}
    </aside>
  );
}

function Section({ name, children }: { name: string; children: ComponentChildren[] }): JSX.Element {
  const [limit, setLimit] = useState(ITEMS_AT_A_TIME);
  return (
    <section>
      <h2>
        {name} <span class="count">{children.length}</span>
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
