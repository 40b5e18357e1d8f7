// The order of the list that the user last saw, which the keys for the next session follow.

import type { Summary } from "../api/types";
import { transcriptLink } from "../route";
import { sortedSessions } from "./sessions";

let shown: Summary[] = [];

export function setShownOrder(sessions: Summary[]): void {
  shown = sessions;
}

/** Takes and returns a link. A session that was not in that list goes by the whole board. */
export function adjacentSession(current: string, step: 1 | -1): string | undefined {
  const lists = [shown, sortedSessions.value].map((list) => list.map((one) => transcriptLink(one)));
  const links = lists.find((list) => list.includes(current));
  return links ? links[links.indexOf(current) + step] : lists.flat()[0];
}
