// One source's list of sessions: fetched whole, then updated from its stream of changes.

import { type ApiError, basePath, get, toApiError, transcriptPath } from "../api/client";
import { Retry } from "../api/retry";
import type { Source } from "../api/sources";
import { NOT_IMPLEMENTED } from "../api/statuses";
import type { Listing, Overview, Summary } from "../api/types";
import type { Change } from "../api/workerMessages";

export const LIST_LIMIT = 1000;
const REFETCH_DELAY_MS = 1000;

export class SessionList {
  /** The sessions, keyed by `href`. */
  sessions = new Map<string, Summary>();
  /** The `href` of each session that was deleted since the list was fetched. */
  deleted = new Set<string>();
  /** The ids of the workspaces that did not answer. */
  unreachable = new Set<string>();
  /** Whether the first attempt to fetch the list has finished, even if it failed. */
  loaded = false;
  /** Why the latest attempt failed, if it did. */
  error?: ApiError;
  indexing = false;
  /** How many files and folders the source could not read. */
  unreadable = 0;
  /** The counts of all the source's sessions. It is set only if some are too old to be fetched. */
  overview?: Overview;
  /**
   * This is set only while a fetch is running. Changes that arrive meanwhile may be newer than the
   * fetched list, so they are applied again on top of it.
   */
  private changesDuringFetch?: Change[];
  private needsRefetch = false;
  private closed = false;
  private readonly retry = new Retry();

  /** The list holds the subagents of `parent`, or else the top-level sessions. */
  constructor(
    readonly workspace: Source,
    private readonly onUpdate: () => void,
    private readonly parent?: string,
  ) {}

  handleChange = (change: Change): void => {
    // A list whose stream is refused can still be fetched, or else say why not.
    const isFirstChance = change.event === "down" && !this.loaded;
    if (change.event === "open" || change.event === "refresh" || isFirstChance) void this.refetch();
    this.changesDuringFetch?.push(change);
    const isOwn =
      change.event !== "summary" || this.holds(change.data) || this.sessions.has(change.data.href);
    this.apply(change);
    if (isOwn) this.onUpdate();
  };

  /** Stops further retries, once the list is no longer shown. */
  close(): void {
    this.closed = true;
    this.retry.stop();
  }

  private holds({ parent, parentGone, workspace }: Summary): boolean {
    if (this.parent === undefined) return !parent || Boolean(parentGone);
    return parent === this.parent && workspace === this.workspace;
  }

  private apply(change: Change): void {
    if (change.event === "summary") {
      if (this.holds(change.data)) this.sessions.set(change.data.href, change.data);
      else this.sessions.delete(change.data.href);
    } else if (change.event === "gone") {
      const href = transcriptPath(change.data.id, change.data.workspace);
      this.sessions.delete(href);
      this.deleted.add(href);
    } else if (change.event === "unreachable") {
      this.unreachable.add(change.data.workspace);
    } else if (change.event === "down" && this.workspace) {
      this.unreachable.add(this.workspace);
    }
  }

  private fetchListing(state?: string): Promise<Listing> {
    const query = { limit: LIST_LIMIT, parent: this.parent, state };
    return get(`${basePath(this.workspace)}/transcripts`, query);
  }

  private async fetchAll(): Promise<void> {
    const latest = await this.fetchListing();
    // A session that has not ended must be shown even if it is too old for the first page.
    const [overview, ...older] =
      latest.next && this.parent === undefined
        ? await Promise.all([
            get<Overview>(`${basePath(this.workspace)}/overview`),
            this.fetchListing("waiting,stuck"),
            this.fetchListing("working,idle"),
          ])
        : [];
    const unreachable = new Set(latest.unreachable);
    // The sessions of a node that is down stay, so that the board can say that they are in doubt.
    const inDoubt = [...this.sessions.values()].filter(({ workspace }) =>
      unreachable.has(workspace ?? ""),
    );
    const fetched = [latest, ...older].flatMap((listing) => listing.transcripts);
    this.sessions = new Map([...inDoubt, ...fetched].map((session) => [session.href, session]));
    this.deleted.clear();
    this.unreachable = unreachable;
    this.indexing = latest.indexing;
    this.unreadable = latest.unreadable ?? 0;
    this.overview = overview;
    this.changesDuringFetch?.forEach((change) => this.apply(change));
  }

  /** Fetches the whole list, and repeats while the source is indexing or failing. */
  private async refetch(): Promise<void> {
    if (this.changesDuringFetch) {
      this.needsRefetch = true;
      return;
    }
    this.changesDuringFetch = [];
    const error = await this.fetchAll().then(() => undefined, toApiError);
    // A workspace that answers 501 is reachable, but has no list of sessions.
    this.error = error?.status === NOT_IMPLEMENTED ? undefined : error;
    if (this.error && this.workspace) this.unreachable.add(this.workspace);
    this.retry.after(error, () => void this.refetch());
    this.needsRefetch ||= this.indexing && !error;
    this.loaded = true;
    this.onUpdate();
    if (this.needsRefetch) await new Promise((resolve) => setTimeout(resolve, REFETCH_DELAY_MS));
    this.changesDuringFetch = undefined;
    if (this.needsRefetch && !this.closed) {
      this.needsRefetch = false;
      await this.refetch();
    }
  }
}
