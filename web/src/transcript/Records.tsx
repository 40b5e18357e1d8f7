import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get } from "../api/client";
import type { Records as Tail } from "../api/types";
import { counted } from "../format";
import { Code } from "../text/Code";
import { Fold } from "../ui/Fold";
import { Loading, Refused } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";

const MOST = 3200;

/** The file's last records as the harness wrote them, the newest first. */
export function Records({ href }: { href: string }): JSX.Element {
  const [asked, setAsked] = useState({ tail: 200 });
  const { value, refusal } = useLoad(() => get<Tail>(`${href}/records`, asked), [asked]);
  if (refusal) return <Refused what="the records" refusal={refusal} />;
  if (!value) return <Loading what="records" />;
  const { entries, totalLines, truncated } = value;
  return (
    <div class="records">
      <p class="toolbar">
        <span class="quiet">
          The last {entries.length} of {counted(totalLines, "record")}, newest first.
        </span>
        <button onClick={() => setAsked({ ...asked })}>Refresh</button>
        {truncated && asked.tail < MOST && (
          <button onClick={() => setAsked({ tail: asked.tail * 4 })}>Load older</button>
        )}
      </p>
      {entries.toReversed().map((record, index) => {
        const label = (
          <>
            <span class="took">{totalLines - index}</span>
            <span class="label">
              {typeof record.type === "string" ? record.type : Object.keys(record)[0]}
            </span>
            <span class="gist">{JSON.stringify(record).slice(0, 300)}</span>
          </>
        );
        return (
          <div key={totalLines - index} data-row>
            <Fold class="call" label={label}>
              {() => <Code text={JSON.stringify(record, null, 2)} language="json" />}
            </Fold>
          </div>
        );
      })}
    </div>
  );
}
