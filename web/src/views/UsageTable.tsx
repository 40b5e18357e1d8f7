// The table of tokens and list prices for each model, project, session or day.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { formatExact, pluralize } from "../format";
import { ListPrice } from "../ui/ListPrice";
import { type Column, Table } from "../ui/Table";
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
  const renderName = ({ name, link }: UsageGroup, index: number): JSX.Element => (
    <>
      {by !== "day" && <i class={`swatch series-${Math.min(index, COLOURED_GROUPS)}`} />}{" "}
      {link ? <a href={link}>{name}</a> : name}
    </>
  );
  const renderPrice = ({ rows }: UsageGroup): JSX.Element | string => {
    const price = priceOf(rows);
    return price ? <ListPrice {...price} /> : "unknown";
  };
  const columns: Column<UsageGroup>[] = [
    { name: HEADINGS[by], render: renderName },
    ...Object.entries(KIND_LABELS).map(([kind, name]) => ({
      name,
      class: "figure",
      render: ({ rows }: UsageGroup) => formatExact(sumRows(rows, kind as Measure)),
    })),
    { name: "List price", class: "figure", render: renderPrice },
  ];
  return (
    <>
      <Table items={groups.slice(0, limit)} keyOf={({ key }) => key} columns={columns} />
      {groups.length > limit && (
        <button onClick={() => setLimit(limit + ROWS_AT_A_TIME)}>
          Show more ({pluralize(groups.length - limit, "row")} left)
        </button>
      )}
    </>
  );
}
