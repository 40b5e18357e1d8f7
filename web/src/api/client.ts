// Sends authenticated requests to the service, and builds the paths of its routes.

import { type Query, queryString } from "../route";
import { storedSignal } from "../storage";
import type { ErrorBody } from "./types";

/**
 * The bearer token. It is not kept in a cookie, because browsers send those to every port of a
 * host.
 */
export const token = storedSignal("token");

export class ApiError extends Error {
  /** `status` is the HTTP status, or 0 if the service did not answer. */
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

/** Treats anything but an error response as a failure to reach the service. */
export function toApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError(0, "Check that loggia is running.");
}

/** Like `fetch`, but sends a token and throws an `ApiError` for an error response. */
export async function request(
  path: string,
  init: RequestInit = {},
  bearerToken = token.peek(),
): Promise<Response> {
  const headers = new Headers(init.headers);
  if (bearerToken) headers.set("Authorization", `Bearer ${bearerToken}`);
  const response = await fetch(path, { ...init, headers });
  if (response.ok) return response;
  const body: Partial<ErrorBody> = await response.json().catch(() => ({}));
  throw new ApiError(response.status, body.detail ?? `The service answered ${response.status}.`);
}

export async function get<T>(path: string, query: Query = {}): Promise<T> {
  const response = await request(path + queryString(query));
  return response.json();
}

/** TypeScript does not describe these parts of the standard yet, and older browsers lack them. */
interface JsonWithSource {
  parse<T>(
    text: string,
    revive?: (key: string, value: unknown, context?: { source?: string }) => unknown,
  ): T;
  rawJSON?(text: string): unknown;
}

/**
 * Like `get`, for entries and records. An integer that is too large for a number keeps its digits,
 * which `JSON.stringify` writes out again.
 */
export async function getExact<T>(path: string, query: Query = {}): Promise<T> {
  const text = await (await request(path + queryString(query))).text();
  const json: JsonWithSource = JSON;
  // A reviver makes parsing several times slower, and few answers need one.
  if (!/\d{16}/.test(text)) return json.parse(text);
  return json.parse(text, (_, value, { source = "" } = {}) => {
    const isRounded = /^-?\d+$/.test(source) && !Number.isSafeInteger(value);
    return (isRounded && json.rawJSON?.(source)) || value;
  });
}

export async function post<T>(path: string, body: object, bearerToken: string): Promise<T> {
  const headers = { "Content-Type": "application/json" };
  const init = { method: "POST", headers, body: JSON.stringify(body) };
  const response = await request(path, init, bearerToken);
  return response.json();
}

/** Returns the prefix of a workspace's routes, or of the service's own if no workspace is given. */
export function basePath(workspace: string | undefined): string {
  return workspace ? `/workspaces/${encodeURIComponent(workspace)}` : "/api/v1";
}

/** Returns the prefix of a transcript's routes, which is also the `href` in its summary. */
export function transcriptPath(id: string, workspace: string | undefined): string {
  return `${basePath(workspace)}/transcripts/${encodeURIComponent(id)}`;
}
