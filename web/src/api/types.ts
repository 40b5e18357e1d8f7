// The fields of the service's answers that the dashboard uses.

export type State = "waiting" | "stuck" | "working" | "idle" | "ended";

export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Summary {
  id: string;
  runtime: string;
  path: string;
  href: string;
  cwd?: string;
  branch?: string;
  model?: string;
  title?: string;
  started?: string;
  updated?: string;
  total: number;
  damaged: number;
  unknown: Record<string, number>;
  usage: Usage;
  costUsd?: number;
  parent?: string;
  subagents: string[];
  workItems: string[];
  workspace?: string;
  state: State;
  reason?: string;
  since?: string;
  inferred?: boolean;
  fileGone?: boolean;
  doing?: string;
}

export interface Listing {
  transcripts: Summary[];
  next?: string;
  indexing: boolean;
  unreachable?: string[];
}

/** A workspace that is not loggia may give only `type` and `content`. */
export interface Entry {
  n: number;
  session?: string;
  type: "user" | "agent" | "thinking" | "tool_call" | "tool_result" | "system";
  kind?: string;
  content: string;
  time?: string;
  tool?: { id: string; name?: string; kind?: string; input?: unknown };
  error?: boolean;
  images?: number;
  subagent?: string;
  sidechain?: boolean;
  rewind?: number;
  cut?: number;
}

export interface Page {
  runtime: string;
  supported: boolean;
  lines: Entry[];
  start: number;
  cursor: number;
  total: number;
  more: boolean;
  epoch: string;
  reset: boolean;
  live: boolean;
}

export interface Workspace {
  id: string;
  kind: string;
  cwd?: string;
}

export interface Identity {
  service: "node" | "gateway";

  demo: boolean;
  actor: string;
  org: string;
  role?: "workspace" | "read" | "admin";
  readsApi: boolean;
  workspaces: Workspace[];
}

export interface Session {
  harness: string;
  harnessSessionId: string;
}

export interface Registration extends Session {
  ref: string;
  status: "active" | "closed";
  createdAt: string;
  pullRequests: { ref: string; session?: Session }[];
}

export interface AuditEvent {
  id: number;
  ts: string;
  event: string;
  actor: string;
  address?: string;
  method?: string;
  path?: string;
  status?: number;
  workItem?: string;
  workspace?: string;
  session?: string;
  tool?: string;
  tokenId?: string;
}

export interface Hit {
  session: string;
  workspace?: string;
  n: number;
  type: string;
  time: string;
  title?: string;
  snippet: string;
  marks: [number, number][];
}

export interface UsageRow {
  day: string;
  cwd?: string;
  model?: string;
  usage: Usage;
}

export interface Memory {
  id: string;
  content: string;
  updated: string;
  cut?: number;
}
