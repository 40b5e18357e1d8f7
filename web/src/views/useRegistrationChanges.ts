// A hook whose value changes when the registrations may have.

import { sortedSessions } from "../board/sessions";
import { useThrottled, useTicks } from "../ui/useReloads";

/** The stream reports no registration whose transcript does not exist yet, and no pull request. */
const POLL_INTERVAL_MS = 60_000;
const RELOAD_INTERVAL_MS = 1000;

export function useRegistrationChanges(): string {
  const registered = sortedSessions.value.flatMap(({ id, workItems }) =>
    workItems.map((name) => id + name),
  );
  return useThrottled(`${useTicks(POLL_INTERVAL_MS)} ${registered.sort()}`, RELOAD_INTERVAL_MS);
}
