// The current route and links to others. Routes are URL fragments, so the service needs one page.

import { signal } from "@preact/signals";

export type Query = Record<string, string | number | undefined>;

interface Route {
  path: string[];
  query: URLSearchParams;
  /** What the views remember about this entry of the browser's history, for when the user returns. */
  memory: Map<string, unknown>;
}

/** The memory of each entry of the history, by the id in that entry's state. */
const memories = new Map<unknown, Route["memory"]>();

function currentMemory(): Route["memory"] {
  if (!memories.has(history.state)) {
    history.replaceState(Math.random(), "");
    memories.set(history.state, new Map());
  }
  return memories.get(history.state) ?? new Map();
}

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function parseLocation(): Route {
  const [path = "", query] = location.hash.startsWith("#/") ? location.hash.split("?") : [];
  return {
    path: path.split("/").slice(1).filter(Boolean).map(decodeSegment),
    query: new URLSearchParams(query),
    memory: currentMemory(),
  };
}

export const route = signal(parseLocation());
addEventListener("hashchange", () => (route.value = parseLocation()));

/** Goes to a page. Going to the current one shows it afresh, so that a link to an entry jumps again. */
export function navigate(fragment: string): void {
  if (fragment !== location.hash) {
    location.hash = fragment;
    return;
  }
  route.peek().memory.clear();
  route.value = parseLocation();
}

/**
 * Returns `?name=value&…` for the parameters that have a value, or the empty string if none has.
 */
export function queryString(query: Query): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== "") parameters.append(name, `${value}`);
  }
  const text = parameters.toString();
  return text ? `?${text}` : "";
}

export function link(path: string[], query: Query = {}): string {
  return `#/${path.map(encodeURIComponent).join("/")}${queryString(query)}`;
}

export function transcriptLink(to: { id: string; workspace?: string }, query?: Query): string {
  return link(to.workspace ? ["w", to.workspace, to.id] : ["t", to.id], query);
}

/** Navigates without adding an entry to the browser's history. */
export function replaceRoute(fragment: string): void {
  history.replaceState(history.state, "", fragment);
  route.value = parseLocation();
}

/** Changes some of the current route's query parameters and keeps the rest. */
export function setQuery(changes: Query): void {
  const { path, query } = route.value;
  replaceRoute(link(path, { ...Object.fromEntries(query), ...changes }));
}
