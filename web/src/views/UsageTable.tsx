// The table of tokens and list prices for each model, project, session or day.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { formatCompact, pluralize } from "../format";
import { ListPrice } from "../ui/ListPrice";
import {
  COLOURED_GROUPS,
  type Grouping,
  KIND_LABELS,
  type Measure,
  priceOf,
  sumRows,
  type UsageGroup,
} from "./usageTotals";

const ROWS_AT_A_TIME = 100;
const HEADINGS = { model: "Model", project: "Project", session: "Session", day: "Day" };

export function UsageTable({ groups, by }: { groups: UsageGroup[]; by: Grouping }): JSX.Element {
  const [limit, setLimit] = useState(ROWS_AT_A_TIME);
  return (
    <>
      <table class="grid usage">
        <thead>
          <tr>
            {[HEADINGS[by], ...Object.values(KIND_LABELS), "List price"].map((name) => (
              <th>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {groups.slice(0, limit).map(({ key, name, link, rows }, index) => {
            const price = priceOf(rows);
            return (
              <tr key={key}>
                <td>
                  {by !== "day" && (
                    <i class={`swatch series-${Math.min(index, COLOURED_GROUPS)}`} />
                  )}{" "}
                  {link ? <a href={link}>{name}</a> : name}
                </td>
                {Object.entries(KIND_LABELS).map(([kind, label]) => (
                  <td data-label={label}>{formatCompact(sumRows(rows, kind as Measure))}</td>
                ))}
                <td data-label="List price">{price ? <ListPrice {...price} /> : "unknown"}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {groups.length > limit && (
        <button onClick={() => setLimit(limit + ROWS_AT_A_TIME)}>
          Show more ({pluralize(groups.length - limit, "row")} left)
        </button>
      )}
    </>
  );
}
