// The page's place, kept in the fragment so that the service needs only one path.

import { signal } from "@preact/signals";

export type Query = Record<string, string | number | undefined>;

interface Route {
  path: string[];
  query: URLSearchParams;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function current(): Route {
  const [path = "", query] = location.hash.startsWith("#/") ? location.hash.split("?") : [];
  return {
    path: path.split("/").slice(1).filter(Boolean).map(decode),
    query: new URLSearchParams(query),
  };
}

export const route = signal(current());
addEventListener("hashchange", () => (route.value = current()));

/** With its `?`, unless nothing has a value. */
export function queryString(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
  return text && `?${text}`;
}

export function link(path: string[], query: Query = {}): string {
  return `#/${path.map(encodeURIComponent).join("/")}${queryString(query)}`;
}

export function transcriptLink(to: { id: string; workspace?: string }, query?: Query): string {
  return link(to.workspace ? ["w", to.workspace, to.id] : ["t", to.id], query);
}

/** Goes there without adding to the history. */
export function replace(fragment: string): void {
  history.replaceState(null, "", fragment);
  route.value = current();
}

export function setQuery(changes: Query): void {
  replace(link(route.value.path, { ...Object.fromEntries(route.value.query), ...changes }));
}
