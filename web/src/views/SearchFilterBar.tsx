// The controls that limit a search to one session, project, harness or type of entry.

import type { JSX } from "preact";

import { FacetSelect } from "../board/Filters";
import { FACETS } from "../board/filterSessions";
import { shownTranscript } from "../dialogs";
import { Select } from "../ui/Select";
import type { SearchFilters } from "./useSearch";

const TYPES = [
  { value: "user", label: "Prompts" },
  { value: "agent", label: "Replies" },
  { value: "tool_call", label: "Tool calls" },
  { value: "tool_result", label: "Tool results" },
  { value: "system", label: "Errors and output" },
];

interface Props {
  filters: SearchFilters;
  onChange: (filters: SearchFilters) => void;
}

export function SearchFilterBar({ filters, onChange }: Props): JSX.Element {
  const transcript = shownTranscript.value;
  return (
    <div class="filters">
      {transcript && (
        <label>
          <input
            type="checkbox"
            checked={Boolean(filters.session)}
            onChange={({ currentTarget }) =>
              onChange({ ...filters, session: currentTarget.checked ? transcript : undefined })
            }
          />
          Only this session
        </label>
      )}
      {!filters.session && (
        <>
          <FacetSelect
            name="In the project"
            facet={FACETS.project}
            value={filters.project}
            onChange={(project) => onChange({ ...filters, project })}
          />
          <FacetSelect
            name="From the harness"
            facet={FACETS.harness}
            value={filters.runtime}
            onChange={(runtime) => onChange({ ...filters, runtime })}
          />
        </>
      )}
      <Select
        name="Type of entry"
        allLabel="All entries"
        options={TYPES}
        value={filters.types}
        onChange={(types) => onChange({ ...filters, types })}
      />
    </div>
  );
}
