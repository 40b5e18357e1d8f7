import { stored } from "../preferences";
import { type Query, queryString } from "../route";
import type { ErrorBody } from "./types";

/** Not a cookie, which every port of this host would be sent. */
export const token = stored("token");

export class Refusal extends Error {
  /** 0 where the service gave no answer. */
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

export function asRefusal(error: unknown): Refusal {
  return error instanceof Refusal ? error : new Refusal(0, "Check that loggia is running.");
}

export async function request(
  path: string,
  init: RequestInit = {},
  as = token.peek(),
): Promise<Response> {
  const headers = new Headers(init.headers);
  if (as) headers.set("Authorization", `Bearer ${as}`);
  const response = await fetch(path, { ...init, headers });
  if (response.ok) return response;
  const body: Partial<ErrorBody> = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.detail ?? `The service answered ${response.status}.`);
}

export async function get<T>(path: string, query: Query = {}): Promise<T> {
  return (await request(path + queryString(query))).json();
}

/** What a workspace's routes, or the service's own, hang from. */
export function baseOf(workspace: string | undefined): string {
  return workspace ? `/workspaces/${encodeURIComponent(workspace)}` : "/api/v1";
}

export function hrefOf(id: string, workspace: string | undefined): string {
  return `${baseOf(workspace)}/transcripts/${encodeURIComponent(id)}`;
}
