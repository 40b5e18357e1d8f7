// A stacked bar chart of the tokens, or the list price, of each day.

import type { JSX } from "preact";

import type { UsageRow } from "../api/types";
import { formatCompact, formatExact, formatUsd } from "../format";
import { dailyStacks, type Measure, sum } from "./usageTotals";

interface Props {
  /** The rows of each part of a bar, the largest part first. */
  series: UsageRow[][];
  days: string[];
  measure: Measure;
}

export function UsageChart({ series, days, measure }: Props): JSX.Element {
  const format = measure === "price" ? formatUsd : formatCompact;
  const formatExactly = measure === "price" ? formatUsd : formatExact;
  const stacks = dailyStacks(series, days, measure);
  const largestDay = Math.max(...stacks.map(sum));
  return (
    <figure class="chart">
      <small>{format(largestDay)} a day</small>
      <div class="bars" role="list">
        {stacks.map((stack, dayIndex) => (
          <div role="listitem" title={`${days[dayIndex]}: ${formatExactly(sum(stack))}`}>
            {stack.map((amount, index) => (
              <i
                class={`series-${index}`}
                style={{ height: `${(amount / (largestDay || 1)) * 100}%` }}
              />
            ))}
          </div>
        ))}
      </div>
      <figcaption>
        <small>{days[0]}</small>
        <small>{days.at(-1)}</small>
      </figcaption>
    </figure>
  );
}
