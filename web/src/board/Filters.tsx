import type { JSX } from "preact";

import type { Summary } from "../api/types";
import { lastName } from "../format";
import { route, setQuery } from "../route";
import { workspaceOf } from "./sessions";

const FACETS: Record<string, { all: string; of: (session: Summary) => string | undefined }> = {
  state: { all: "All states", of: ({ state }) => state },
  project: { all: "All projects", of: ({ cwd }) => lastName(cwd) },
  workspace: { all: "All workspaces", of: workspaceOf },
  harness: { all: "All harnesses", of: ({ runtime }) => runtime },
};

export function filtered(sessions: Summary[], query: URLSearchParams): Summary[] {
  const words = (query.get("q") ?? "").toLowerCase().split(/\s+/);
  const facets = Object.entries(FACETS).filter(([name]) => query.has(name));
  return sessions.filter((session) => {
    const { id, title, cwd, branch, reason, doing, workItems } = session;
    const text = [id, title, cwd, branch, reason, doing, workspaceOf(session), ...workItems]
      .join(" ")
      .toLowerCase();
    return (
      words.every((word) => text.includes(word)) &&
      facets.every(([name, facet]) => facet.of(session) === query.get(name))
    );
  });
}

export function Filters({ all }: { all: Summary[] }): JSX.Element {
  const { query } = route.value;
  return (
    <div class="filters" role="search">
      <input
        type="search"
        data-filter
        aria-label="Filter sessions"
        placeholder="Filter by title, branch, work item…"
        value={query.get("q") ?? ""}
        onInput={({ currentTarget }) => setQuery({ q: currentTarget.value })}
      />
      {Object.entries(FACETS).map(([name, facet]) => {
        const values = [...new Set([...all.map(facet.of), query.get(name)])].filter(Boolean).sort();
        return (
          (values.length > 1 || query.has(name)) && (
            <select
              key={name}
              aria-label={name}
              value={query.get(name) ?? ""}
              onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value })}
            >
              <option value="">{facet.all}</option>
              {values.map((value) => (
                <option key={value}>{value}</option>
              ))}
            </select>
          )
        );
      })}
    </div>
  );
}
