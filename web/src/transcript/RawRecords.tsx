// Shows a transcript's last records as the harness wrote them, the newest first.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { getExact } from "../api/client";
import type { Records } from "../api/types";
import { pluralize } from "../format";
import { Code } from "../text/Code";
import { Collapsible } from "../ui/Collapsible";
import { Loading, LoadError } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";
import { PREVIEW_LENGTH } from "./preview";

const INITIAL_TAIL = 200;
const MAX_TAIL = 3200;

export function RawRecords({ href }: { href: string }): JSX.Element {
  // Setting a new object, even an equal one, loads the records again.
  const [query, setQuery] = useState({ tail: INITIAL_TAIL });
  const { value, error } = useLoad(() => getExact<Records>(`${href}/records`, query), [query]);
  if (error) return <LoadError what="the records" error={error} />;
  if (!value) return <Loading what="records" />;
  const { entries, totalLines, truncated } = value;
  return (
    <div class="records">
      <p class="toolbar">
        <span class="muted">
          The last {entries.length} of {pluralize(totalLines, "record")}, newest first.
        </span>
        <button onClick={() => setQuery({ ...query })}>Refresh</button>
        {truncated && query.tail < MAX_TAIL && (
          <button onClick={() => setQuery({ tail: query.tail * 4 })}>Load older</button>
        )}
      </p>
      {entries.toReversed().map((record, index) => {
        const lineNumber = totalLines - index;
        const label = (
          <>
            <span class="number">{lineNumber}</span>
            <span class="label">
              {typeof record.type === "string" ? record.type : Object.keys(record)[0]}
            </span>
            <span class="preview">{JSON.stringify(record).slice(0, PREVIEW_LENGTH)}</span>
          </>
        );
        return (
          <div key={lineNumber} data-row>
            <Collapsible class="call" label={label}>
              {() => <Code text={JSON.stringify(record, null, 2)} language="json" />}
            </Collapsible>
          </div>
        );
      })}
    </div>
  );
}
