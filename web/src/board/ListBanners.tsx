// Says in what ways the list of sessions is incomplete.

import type { JSX } from "preact";

import { MAX_SOURCES, sourcesFor } from "../api/sources";
import type { Identity } from "../api/types";
import { pluralize } from "../format";
import { Banner, SignedOutBanner } from "../ui/Notice";
import { listStatus } from "./sessions";

export function ListBanners({ me }: { me: Identity }): JSX.Element {
  const { indexing, unreachable, unreadable, error } = listStatus.value;
  return (
    <>
      <SignedOutBanner what="shown" />
      {error && (
        <Banner tone="bad">
          Cannot list the sessions, so some may be missing or out of date. {error.message}
        </Banner>
      )}
      {unreachable.length > 0 && (
        <Banner tone="bad">
          No answer from <strong>{unreachable.join(", ")}</strong>. Sessions there are missing or
          out of date; check that the node is running.
        </Banner>
      )}
      {unreadable > 0 && (
        <Banner tone="bad">
          {pluralize(unreadable, "file or folder", "files or folders")} could not be read, so some
          sessions may be missing. Run <code>loggia doctor</code> to see where.
        </Banner>
      )}
      {sourcesFor(me).length > MAX_SOURCES && (
        <Banner>
          A node's board covers {MAX_SOURCES} workspaces at most. Open the rest under{" "}
          <a href="#/w">Workspaces</a>, or run <code>loggia gateway</code> for one board of all.
        </Banner>
      )}
      {indexing && (
        <Banner>Still reading files, the newest first. More sessions will appear.</Banner>
      )}
    </>
  );
}

/** Whether an empty list means that there are no sessions. */
export function isListComplete(): boolean {
  const { indexing, unreachable, error } = listStatus.value;
  return !indexing && !error && unreachable.length === 0;
}
