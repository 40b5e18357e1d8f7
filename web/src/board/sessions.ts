// The top-level sessions that this caller may see, kept up to date.

import { computed, effect, signal, untracked } from "@preact/signals";

import { type Change, follow } from "../api/changes";
import { asRefusal, baseOf, get, hrefOf } from "../api/client";
import { identity } from "../api/identity";
import type { Identity, Listing, State, Summary } from "../api/types";
import type { Query } from "../route";

/** A node has no list across its remote workspaces, so each is asked. A gateway has one. */
export const MOST_SOURCES = 12;
const LISTED = 1000;
const REDRAW_AFTER = 50;
const ORDER: State[] = ["waiting", "stuck", "working", "idle", "ended"];

/** One list, with its stream of changes. */
class Source {
  sessions = new Map<string, Summary>();
  unreachable = new Set<string>();
  listed = false;
  indexing = false;
  more = false;
  /** What was heard while a list was on its way, and so may be newer than it. */
  private heard?: Change[];
  private again = false;

  constructor(readonly workspace: string | undefined) {}

  hear = (change: Change): void => {
    if (change.event === "open" || change.event === "refresh") return void this.list();
    this.heard?.push(change);
    this.apply(change);
    redraw();
  };

  private apply(change: Change): void {
    if (change.event === "summary" && !change.data.parent) {
      this.sessions.set(change.data.href, change.data);
    } else if (change.event === "gone") {
      this.sessions.delete(hrefOf(change.data.id, change.data.workspace));
    } else if (change.event === "unreachable") {
      this.unreachable.add(change.data.workspace);
    } else if (change.event === "down" && this.workspace) {
      this.unreachable.add(this.workspace);
      this.listed = true;
    }
  }

  private async list(): Promise<void> {
    if (this.heard) return void (this.again = true);
    const heard: Change[] = (this.heard = []);
    const ask = (state?: State): Promise<Listing> =>
      get(`${baseOf(this.workspace)}/transcripts`, { limit: LISTED, state });
    try {
      const latest = await ask();
      const needy = latest.next ? await Promise.all([ask("waiting"), ask("stuck")]) : [];
      const all = [latest, ...needy].flatMap((listing) => listing.transcripts);
      this.sessions = new Map(all.map((session) => [session.href, session]));
      this.unreachable = new Set(latest.unreachable);
      [this.indexing, this.more] = [latest.indexing, Boolean(latest.next)];
      this.again ||= latest.indexing;
      heard.forEach((change) => this.apply(change));
    } catch (error) {
      const { status } = asRefusal(error);
      if (this.workspace && status !== 501) this.unreachable.add(this.workspace);
      this.again ||= status === 503;
    }
    this.listed = true;
    redraw();
    if (this.again) await new Promise((resolve) => setTimeout(resolve, 1000));
    this.heard = undefined;
    if (this.again && sources.peek().includes(this)) {
      this.again = false;
      await this.list();
    }
  }
}

const sources = signal<Source[]>([]);
let redrawing = 0;

function redraw(): void {
  redrawing ||= setTimeout(() => {
    redrawing = 0;
    sources.value = [...sources.peek()];
  }, REDRAW_AFTER);
}

/** The workspaces to ask. `undefined` is the service's own list. */
export function sourcesFor(me: Identity): (string | undefined)[] {
  if (me.service === "gateway") return [undefined];
  const others = me.workspaces.filter(({ kind }) => !me.readsApi || kind !== "local");
  return [...(me.readsApi ? [undefined] : []), ...others.map(({ id }) => id)];
}

/** Asks each source the same thing. It fails only if all do. */
export async function askSources<T extends { indexing: boolean; unreachable?: string[] }>(
  me: Identity,
  path: string,
  query: Query,
): Promise<{ answers: T[]; caveat: string }> {
  const asked = sourcesFor(me).slice(0, MOST_SOURCES);
  const outcomes = await Promise.allSettled(asked.map((id) => get<T>(baseOf(id) + path, query)));
  const answers = outcomes.flatMap((outcome) =>
    outcome.status === "fulfilled" ? [outcome.value] : [],
  );
  if (answers.length === 0 && outcomes[0]?.status === "rejected") throw outcomes[0].reason;
  const silent = [
    ...asked.filter((_, at) => outcomes[at]?.status === "rejected"),
    ...answers.flatMap(({ unreachable }) => unreachable ?? []),
  ];
  const caveats = [
    answers.some(({ indexing }) => indexing) && "Still indexing, so some may be missing.",
    silent.length > 0 && `No answer from ${silent.map((id) => id ?? "this node").join(", ")}.`,
  ];
  return { answers, caveat: caveats.filter(Boolean).join(" ") };
}

export function keepSessions(): void {
  effect(() => {
    const me = identity.value;
    const fresh = (me ? sourcesFor(me) : []).slice(0, MOST_SOURCES).map((id) => new Source(id));
    sources.value = fresh;
    const stops = untracked(() => fresh.map((each) => follow(baseOf(each.workspace), each.hear)));
    return () => stops.forEach((stop) => stop());
  });
}

/** Where a transcript's changes are heard. A gateway's one stream covers every workspace. */
export function changesBase(workspace: string | undefined): string {
  return baseOf(identity.peek()?.service === "gateway" ? undefined : workspace);
}

export const needsYou = ({ state }: Summary): boolean => state === "waiting" || state === "stuck";

/** Those that need someone, the longest first. Working ones keep their places as they write. */
function compare(a: Summary, b: Summary): number {
  const time = (session: Summary): number =>
    needsYou(session)
      ? Date.parse(session.since ?? "") || 0
      : -(Date.parse((session.state === "working" ? session.since : session.updated) ?? "") || 0);
  const rank = ORDER.indexOf(a.state) - ORDER.indexOf(b.state);
  return rank || time(a) - time(b) || (a.href < b.href ? -1 : 1);
}

export const ranked = computed(() =>
  sources.value.flatMap((source) => [...source.sessions.values()]).sort(compare),
);

export const standing = computed(() => ({
  listed: sources.value.length === 0 || sources.value.some((source) => source.listed),
  indexing: sources.value.some((source) => source.indexing),
  more: sources.value.some((source) => source.more),
  unreachable: sources.value.flatMap((source) => [...source.unreachable]).sort(),
}));

/** A node's own list does not name its local workspaces. */
export function workspaceOf({ workspace, cwd }: Summary): string | undefined {
  const holds = (folder?: string): boolean =>
    folder !== undefined && `${cwd}/`.startsWith(folder.replace(/\/?$/, "/"));
  return workspace ?? identity.peek()?.workspaces.find((each) => holds(each.cwd))?.id;
}
