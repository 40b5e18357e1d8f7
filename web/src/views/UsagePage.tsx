// The usage page: tokens and their list prices, as a chart of days and a table of totals.

import type { JSX } from "preact";

import { describeGaps, readFirstPages, requireAnswer } from "../api/readings";
import { MAX_SOURCES, sourcesFor } from "../api/sources";
import type { Identity, UsageReport, UsageRow } from "../api/types";
import { sortedSessions } from "../board/sessions";
import { formatCompact, pluralize } from "../format";
import { route, setQuery } from "../route";
import { ListPrice } from "../ui/ListPrice";
import { Banner, Loading, Notice, LoadError, SignedOutBanner } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";
import { useThrottled } from "../ui/useReloads";
import { UsageChart } from "./UsageChart";
import { UsageTable } from "./UsageTable";
import { groupUsage, KIND_LABELS, priceOf, sumRows } from "./usageTotals";

const RELOAD_INTERVAL_MS = 60_000;
/**
 * The options of each drop-down, keyed by its query parameter. The first option is the default.
 * Periods start with `d` because JavaScript would sort keys that are plain numbers.
 */
const CHOICES = {
  by: { model: "By model", project: "By project", session: "By session", day: "By day" },
  kind: { all: "All tokens", ...KIND_LABELS, price: "List price" },
  days: { d30: "30 days", d7: "7 days", d90: "90 days" },
};

interface Report {
  rows: UsageRow[];
  unpriced: string[];
  warning: string;
  bySession: boolean;
}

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

async function loadReport(me: Identity, dayCount: number, bySession: boolean): Promise<Report> {
  const query = {
    from: midnight(dayCount - 1).toISOString(),
    tz: Intl.DateTimeFormat().resolvedOptions().timeZone,
    by: bySession ? "session" : undefined,
  };
  const sources = sourcesFor(me).slice(0, MAX_SOURCES);
  const readings = requireAnswer(await readFirstPages<UsageReport>(sources, "/usage", query));
  const answers = readings.flatMap(({ pages }) => pages);
  return {
    rows: answers.flatMap(({ rows }) => rows),
    unpriced: [...new Set(answers.flatMap(({ unpriced }) => unpriced))].sort(),
    warning: describeGaps(readings),
    bySession,
  };
}

export function UsagePage({ me }: { me: Identity }): JSX.Element {
  const bySession = selectedOption("by") === "session";
  const measure = selectedOption("kind");
  const dayCount = Number(selectedOption("days").slice("d".length));
  const { value, error } = useLoad(
    () => loadReport(me, dayCount, bySession),
    [dayCount, bySession, useThrottled(sortedSessions.value, RELOAD_INTERVAL_MS)],
  );
  // The previous report is kept while another loads, but its rows may name no sessions.
  const report = value?.bySession === bySession ? value : undefined;
  const price = report && priceOf(report.rows);
  const tokens = report && sumRows(report.rows, measure === "price" ? "all" : measure);
  return (
    <div class="page">
      <h1 title={tokens === undefined ? undefined : pluralize(tokens, "token")}>
        {tokens === undefined ? "Usage" : `${formatCompact(tokens)} tokens`}
        {price && (
          <>
            {" · "}
            <ListPrice {...price} /> {measure in KIND_LABELS && "for all kinds "}at list prices
          </>
        )}
      </h1>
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
      <SignedOutBanner what="counted" />
      {error && <LoadError what="usage" error={error} />}
      {!report && !error && <Loading what="usage" />}
      {report?.warning && <Banner>{report.warning}</Banner>}
      {report && <Totals report={report} dayCount={dayCount} />}
    </div>
  );
}

function Totals({ report, dayCount }: { report: Report; dayCount: number }): JSX.Element {
  const { rows, unpriced, warning } = report;
  if (rows.length === 0) return <NoUsage isIncomplete={Boolean(warning)} />;
  const by = selectedOption("by");
  const measure = selectedOption("kind");
  const groups = groupUsage(rows, by, measure);
  // The Swedish locale writes dates as YYYY-MM-DD, which is how the service names days.
  const days = Array.from({ length: dayCount }, (_, index) =>
    midnight(dayCount - 1 - index).toLocaleDateString("sv"),
  );
  const series = by === "day" ? [rows] : groups.map((group) => group.rows);
  return (
    <>
      {unpriced.length > 0 && (
        <Banner tone="warn">
          No price is known for <strong>{unpriced.join(", ")}</strong>. A price that leaves out some
          tokens ends in +.
        </Banner>
      )}
      <UsageChart series={series} days={days} measure={measure} />
      <UsageTable key={by} groups={groups} by={by} />
      <p class="muted">Prices are the providers' list prices. They are not a bill.</p>
    </>
  );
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
