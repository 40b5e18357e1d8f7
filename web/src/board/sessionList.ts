// One source's list of top-level sessions: fetched whole, then updated from its stream of changes.

import { basePath, get, toApiError, transcriptPath } from "../api/client";
import type { Source } from "../api/sources";
import type { Listing, State, Summary } from "../api/types";
import type { Change } from "../api/workerMessages";

const LIST_LIMIT = 1000;
const REFETCH_DELAY_MS = 1000;

export class SessionList {
  /** The sessions, keyed by `href`. */
  sessions = new Map<string, Summary>();
  /** The ids of the workspaces that did not answer. */
  unreachable = new Set<string>();
  /** Whether the first attempt to fetch the list has finished, even if it failed. */
  loaded = false;
  indexing = false;
  /** How many files and folders the source could not read. */
  unreadable = 0;
  /** Whether the source has older sessions than were fetched. */
  hasMore = false;
  /**
   * This is set only while a fetch is running. Changes that arrive meanwhile may be newer than the
   * fetched list, so they are applied again on top of it.
   */
  private changesDuringFetch?: Change[];
  private needsRefetch = false;
  private closed = false;

  constructor(
    readonly workspace: Source,
    private readonly onUpdate: () => void,
  ) {}

  handleChange = (change: Change): void => {
    if (change.event === "open" || change.event === "refresh") {
      void this.refetch();
      return;
    }
    this.changesDuringFetch?.push(change);
    this.apply(change);
    this.onUpdate();
  };

  /** Stops further retries, once the list is no longer shown. */
  close(): void {
    this.closed = true;
  }

  private apply(change: Change): void {
    if (change.event === "summary") {
      const { href, parent, parentGone } = change.data;
      if (!parent || parentGone) this.sessions.set(href, change.data);
      else this.sessions.delete(href);
    } else if (change.event === "gone") {
      this.sessions.delete(transcriptPath(change.data.id, change.data.workspace));
    } else if (change.event === "unreachable") {
      this.unreachable.add(change.data.workspace);
    } else if (change.event === "down" && this.workspace) {
      this.unreachable.add(this.workspace);
      this.loaded = true;
    }
  }

  private fetchListing(state?: State): Promise<Listing> {
    return get(`${basePath(this.workspace)}/transcripts`, { limit: LIST_LIMIT, state });
  }

  /** Fetches the whole list, and repeats while the source is indexing or unavailable. */
  private async refetch(): Promise<void> {
    if (this.changesDuringFetch) {
      this.needsRefetch = true;
      return;
    }
    this.changesDuringFetch = [];
    try {
      const latest = await this.fetchListing();
      // A session that needs attention must be shown even if it is too old for the first page.
      const needingAttention = latest.next
        ? await Promise.all([this.fetchListing("waiting"), this.fetchListing("stuck")])
        : [];
      const sessions = [latest, ...needingAttention].flatMap((listing) => listing.transcripts);
      this.sessions = new Map(sessions.map((session) => [session.href, session]));
      this.unreachable = new Set(latest.unreachable);
      this.indexing = latest.indexing;
      this.unreadable = latest.unreadable ?? 0;
      this.hasMore = Boolean(latest.next);
      if (latest.indexing) this.needsRefetch = true;
      this.changesDuringFetch.forEach((change) => this.apply(change));
    } catch (error) {
      const { status } = toApiError(error);
      // A workspace that answers 501 is reachable, but cannot list its sessions.
      if (this.workspace && status !== 501) this.unreachable.add(this.workspace);
      if (status === 503) this.needsRefetch = true;
    }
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
