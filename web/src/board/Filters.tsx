// The text box and drop-downs that filter sessions. Their values are kept in the route's query.

import type { ComponentChildren, JSX } from "preact";

import type { Summary } from "../api/types";
import { route, setQuery } from "../route";
import { type Facet, FACETS } from "./filterSessions";

interface Props {
  sessions: Summary[];
  /** Further controls, which are shown after the filters. */
  children?: ComponentChildren;
}

export function Filters({ sessions, children }: Props): JSX.Element {
  return (
    <div class="filters" role="search">
      <input
        type="search"
        data-filter
        aria-label="Filter sessions"
        placeholder="Filter by title, branch, work item…"
        value={route.value.query.get("q") ?? ""}
        onInput={({ currentTarget }) => setQuery({ q: currentTarget.value })}
      />
      {Object.entries(FACETS).map(([name, facet]) => (
        <FacetSelect key={name} name={name} facet={facet} sessions={sessions} />
      ))}
      {children}
    </div>
  );
}

interface FacetSelectProps {
  name: string;
  facet: Facet;
  sessions: Summary[];
}

function FacetSelect({ name, facet, sessions }: FacetSelectProps): JSX.Element | null {
  const selected = route.value.query.get(name);
  // The selected value stays on offer even when no session has it any more.
  const distinct = new Set([...sessions.map(facet.valueFor), selected]);
  const options = [...distinct]
    .flatMap((value) => (value ? [{ value, label: facet.labelFor?.(value) ?? value }] : []))
    .sort((a, b) => (a.label < b.label ? -1 : 1));
  if (options.length <= 1 && selected === null) return null;
  return (
    <select
      aria-label={name}
      value={selected ?? ""}
      onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value })}
    >
      <option value="">{facet.allLabel}</option>
      {options.map(({ value, label }) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}
