// The text box and drop-downs that filter sessions. Their values are kept in the route's query.

import type { ComponentChildren, JSX } from "preact";

import { route, setQuery } from "../route";
import { Select } from "../ui/Select";
import { type Facet, FACETS } from "./filterSessions";

interface Props {
  /** Further controls, which are shown after the filters. */
  children?: ComponentChildren;
}

export function Filters({ children }: Props): JSX.Element {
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
        <FacetSelect
          key={name}
          name={name}
          facet={facet}
          value={route.value.query.get(name) ?? ""}
          onChange={(value) => setQuery({ [name]: value })}
        />
      ))}
      {children}
    </div>
  );
}

interface FacetSelectProps {
  name: string;
  facet: Facet;
  value: string;
  onChange: (value: string) => void;
}

/** It is left out if there is nothing to choose between. */
export function FacetSelect({ facet, ...props }: FacetSelectProps): JSX.Element | null {
  const options = facet.options();
  if (options.length <= 1 && !props.value) return null;
  return <Select {...props} allLabel={facet.allLabel} options={options} />;
}
