// Lists fields of a tool's input, each in full.

import type { JSX } from "preact";

import { Revealed } from "../text/Revealed";
import type { Field } from "./inputFields";

/** The browser rounds such a number when it parses the summary. */
function hasHugeNumber(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === "object" && value !== null && Object.values(value).some(hasHugeNumber);
}

export function Fields({ fields }: { fields: Field[] }): JSX.Element | null {
  if (fields.length === 0) return null;
  return (
    <dl class="fields">
      {fields.map(([name, value]) => (
        <div key={name}>
          <dt>
            <Revealed text={name} />
          </dt>
          <dd>
            <Revealed text={typeof value === "string" ? value : JSON.stringify(value, null, 2)} />
            {value === "" && <span class="note">empty</span>}
            {hasHugeNumber(value) && (
              <p class="note">The last digits of a very large number may be shown wrongly.</p>
            )}
          </dd>
        </div>
      ))}
    </dl>
  );
}
