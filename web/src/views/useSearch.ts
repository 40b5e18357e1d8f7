// A hook that searches every transcript as the user types.

import { useEffect, useState } from "preact/hooks";

import { queryAllSources } from "../api/sources";
import type { Hit, Hits, Identity } from "../api/types";
import { type LoadResult, useLoad } from "../ui/useLoad";

export const MAX_HITS = 40;
const DEBOUNCE_MS = 150;
const RETRY_WHILE_INDEXING_MS = 1000;

export interface SearchResults {
  /** The hits from all sources, the newest first. */
  hits: Hit[];
  warning: string;
  indexing: boolean;
}

async function search(me: Identity, q: string): Promise<SearchResults | undefined> {
  if (!q) return undefined;
  const { answers, warning } = await queryAllSources<Hits>(me, "/search", { q, limit: MAX_HITS });
  const hits = answers.flatMap((answer) => answer.hits);
  hits.sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  const indexing = answers.some((answer) => answer.indexing);
  return { hits: hits.slice(0, MAX_HITS), warning, indexing };
}

export function useSearch(me: Identity, text: string): LoadResult<SearchResults | undefined> {
  // Setting a new object, even an equal one, runs the search again.
  const [query, setQuery] = useState({ q: "" });
  useEffect(() => {
    const timer = setTimeout(() => setQuery({ q: text.trim() }), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const result = useLoad(() => search(me, query.q), [query]);
  useEffect(() => {
    if (!result.value?.indexing) return;
    const timer = setTimeout(() => setQuery({ ...query }), RETRY_WHILE_INDEXING_MS);
    return () => clearTimeout(timer);
  }, [result.value, query]);
  return result;
}
