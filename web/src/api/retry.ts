// Decides which failures may pass, and tries again after those at growing intervals.

import type { ApiError } from "./client";
import { NOT_IMPLEMENTED } from "./statuses";

const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 15_000;
/** A proxy may give these for a request that was too slow, or one too many. */
const TEMPORARY_CLIENT_ERRORS = [408, 429];

export function isTemporary({ status }: ApiError): boolean {
  return (
    status === 0 ||
    TEMPORARY_CLIENT_ERRORS.includes(status) ||
    (status >= 500 && status !== NOT_IMPLEMENTED)
  );
}

export class Retry {
  private delay = FIRST_DELAY_MS;
  private timer = 0;
  private stopped = false;

  /** Reports how an attempt ended. After a temporary failure, `attempt` is called again later. */
  after(error: ApiError | undefined, attempt: () => void): void {
    clearTimeout(this.timer);
    if (!error || !isTemporary(error) || this.stopped) {
      this.delay = FIRST_DELAY_MS;
      return;
    }
    this.timer = setTimeout(attempt, this.delay);
    this.delay = Math.min(this.delay * 2, MAX_DELAY_MS);
  }

  /** Ends the retries for good, once their result is no longer shown. */
  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
  }
}
