// The usage page: tokens per day as a stacked bar chart, with a table of totals.

import type { JSX } from "preact";

import { queryAllSources } from "../api/sources";
import type { Identity, Usage, UsageReport } from "../api/types";
import { formatCompact } from "../format";
import { route, setQuery } from "../route";
import { Banner, Loading, Notice, LoadError } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";
import {
  COLOURED_GROUPS,
  dailyStacks,
  groupUsage,
  sum,
  sumTokens,
  type TokenKind,
} from "./usageTotals";

const KIND_LABELS: Record<keyof Usage, string> = {
  input: "Input",
  output: "Output",
  cacheRead: "Cache read",
  cacheWrite: "Cache write",
};
const POLL_INTERVAL_MS = 60_000;
/**
 * The options of each drop-down, keyed by its query parameter. The first option is the default.
 * Periods start with `d` because JavaScript would sort keys that are plain numbers.
 */
const CHOICES = {
  by: { model: "By model", project: "By project" },
  kind: { all: "All tokens", ...KIND_LABELS },
  days: { d30: "30 days", d7: "7 days", d90: "90 days" },
};

function selectedOption<Name extends keyof typeof CHOICES>(
  name: Name,
): keyof (typeof CHOICES)[Name] {
  const values = Object.keys(CHOICES[name]);
  const selected = values.find((value) => value === route.value.query.get(name)) ?? values[0];
  return selected as keyof (typeof CHOICES)[Name];
}

function midnight(daysAgo: number): Date {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysAgo);
}

function NoUsage({ isIncomplete }: { isIncomplete: boolean }): JSX.Element {
  if (isIncomplete) {
    return (
      <Notice title="The count is incomplete">
        What could be read has no tokens in these days.
      </Notice>
    );
  }
  return (
    <Notice title="No tokens in these days">Choose a longer period, or start an agent.</Notice>
  );
}

export function UsageChart({ me }: { me: Identity }): JSX.Element {
  const by = selectedOption("by");
  const kind = selectedOption("kind");
  const dayCount = Number(selectedOption("days").slice("d".length));
  const tz = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const { value, error } = useLoad(
    () =>
      queryAllSources<UsageReport>(me, "/usage", {
        from: midnight(dayCount - 1).toISOString(),
        tz,
      }),
    [dayCount],
    POLL_INTERVAL_MS,
  );
  if (error) return <LoadError what="usage" error={error} />;
  if (!value) return <Loading what="usage" />;

  const rows = value.answers.flatMap(({ rows }) => rows);
  const groups = groupUsage(rows, by, kind);
  // The Swedish locale writes dates as YYYY-MM-DD, which is how the service names days.
  const days = Array.from({ length: dayCount }, (_, index) =>
    midnight(dayCount - 1 - index).toLocaleDateString("sv"),
  );
  const stacks = dailyStacks(groups, days, kind);
  const largestDay = Math.max(1, ...stacks.map(sum));
  return (
    <div class="page">
      <h1>{formatCompact(sumTokens(rows, kind))} tokens</h1>
      <div class="filters">
        {Object.entries(CHOICES).map(([name, options]) => (
          <select
            aria-label={name}
            value={selectedOption(name as keyof typeof CHOICES)}
            onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value })}
          >
            {Object.entries(options).map(([value, label]) => (
              <option value={value}>{label}</option>
            ))}
          </select>
        ))}
      </div>
      {value.warning && <Banner>{value.warning}</Banner>}
      {rows.length === 0 ? (
        <NoUsage isIncomplete={Boolean(value.warning)} />
      ) : (
        <>
          <figure class="chart">
            <small>{formatCompact(largestDay)} a day</small>
            <div class="bars" role="list">
              {stacks.map((stack, dayIndex) => (
                <div role="listitem" title={`${days[dayIndex]}: ${formatCompact(sum(stack))}`}>
                  {stack.map((count, index) => (
                    <i
                      class={`series-${index}`}
                      style={{ height: `${(count / largestDay) * 100}%` }}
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
          <table class="grid">
            <thead>
              <tr>
                {[by === "model" ? "Model" : "Project", ...Object.values(KIND_LABELS)].map(
                  (name) => (
                    <th>{name}</th>
                  ),
                )}
              </tr>
            </thead>
            <tbody>
              {groups.map((group, index) => (
                <tr key={group.name}>
                  <td>
                    <i class={`swatch series-${Math.min(index, COLOURED_GROUPS)}`} /> {group.name}
                  </td>
                  {Object.entries(KIND_LABELS).map(([column, label]) => (
                    <td title={label}>
                      {formatCompact(sumTokens(group.rows, column as TokenKind))}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </>
      )}
    </div>
  );
}
