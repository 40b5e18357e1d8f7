// The time that has passed since a timestamp, updated every second.

import type { JSX } from "preact";

import { formatDuration } from "../format";
import { now } from "../now";

export function Elapsed({ since }: { since: string }): JSX.Element {
  return <time dateTime={since}>{formatDuration(now.value - Date.parse(since))}</time>;
}
