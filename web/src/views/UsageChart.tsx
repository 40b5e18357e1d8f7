import type { JSX } from "preact";

import type { Identity, Usage, UsageReport, UsageRow } from "../api/types";
import { askSources } from "../board/sessions";
import { compact, tokens } from "../format";
import { route, setQuery } from "../route";
import { Banner, Loading, Notice, Refused } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";

const KINDS: Record<keyof Usage, string> = {
  input: "Input",
  output: "Output",
  cacheRead: "Cache read",
  cacheWrite: "Cache write",
};
/** Each has a colour, and the rest share one more. */
const NAMED = 5;
const CHOICES = {
  by: { model: "By model", project: "By project" },
  kind: { all: "All tokens", ...KINDS },
  days: { d30: "30 days", d7: "7 days", d90: "90 days" },
};

function chosen(name: keyof typeof CHOICES): string {
  const values = Object.keys(CHOICES[name]);
  return values.find((value) => value === route.value.query.get(name)) ?? values[0] ?? "";
}

function midnight(daysAgo: number): Date {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysAgo);
}

export function UsageChart({ me }: { me: Identity }): JSX.Element {
  const [by, kind, length] = [chosen("by"), chosen("kind"), Number(chosen("days").slice(1))];
  const tz = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const { value, refusal } = useLoad(
    () =>
      askSources<UsageReport>(me, "/usage", {
        from: midnight(length - 1).toISOString(),
        tz,
      }),
    [length],
    60_000,
  );
  if (refusal) return <Refused what="usage" refusal={refusal} />;
  if (!value) return <Loading what="usage" />;

  const rows = value.answers.flatMap(({ rows }) => rows);
  const sum = (some: UsageRow[], of = kind): number =>
    some.reduce(
      (all, { usage }) => all + (of === "all" ? tokens(usage) : usage[of as keyof Usage]),
      0,
    );
  const groups = [
    ...Map.groupBy(rows, (row) => (by === "model" ? row.model : row.cwd) ?? "unknown"),
  ].sort((a, b) => sum(b[1]) - sum(a[1]));
  const series = [
    ...groups.slice(0, NAMED).map(([, some]) => some),
    groups.slice(NAMED).flatMap(([, some]) => some),
  ];
  const days = Array.from({ length }, (_, index) =>
    midnight(length - 1 - index).toLocaleDateString("sv"),
  );
  const stacks = days.map((day) =>
    series.map((some) => sum(some.filter((row) => row.day === day))),
  );
  const total = (stack: number[]): number => stack.reduce((all, count) => all + count, 0);
  const most = Math.max(1, ...stacks.map(total));
  return (
    <div class="page">
      <h1>{compact(sum(rows))} tokens</h1>
      <div class="filters">
        {Object.entries(CHOICES).map(([name, options]) => (
          <select
            aria-label={name}
            value={chosen(name as keyof typeof CHOICES)}
            onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value })}
          >
            {Object.entries(options).map(([value, label]) => (
              <option value={value}>{label}</option>
            ))}
          </select>
        ))}
      </div>
      {value.caveat && <Banner>{value.caveat}</Banner>}
      {rows.length === 0 ? (
        <Notice title="No tokens in these days">Choose a longer period, or start an agent.</Notice>
      ) : (
        <>
          <figure class="chart">
            <small>{compact(most)} a day</small>
            <div class="bars" role="list">
              {stacks.map((stack, at) => (
                <div role="listitem" title={`${days[at]}: ${compact(total(stack))}`}>
                  {stack.map((count, index) => (
                    <i class={`series-${index}`} style={{ height: `${(count / most) * 100}%` }} />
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
                {[by === "model" ? "Model" : "Project", ...Object.values(KINDS)].map((name) => (
                  <th>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {groups.map(([name, some], index) => (
                <tr key={name}>
                  <td>
                    <i class={`swatch series-${Math.min(index, NAMED)}`} /> {name}
                  </td>
                  {Object.entries(KINDS).map(([each, label]) => (
                    <td title={label}>{compact(sum(some, each))}</td>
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
