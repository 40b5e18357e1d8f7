// Names the other live sessions that are editing the same files as a session.

import type { JSX } from "preact";

import type { Summary } from "../api/types";
import { pluralize } from "../format";
import { basename } from "../paths";
import { transcriptLink } from "../route";
import { FileLink } from "../ui/FileLink";
import { findSession } from "./sessions";

const MAX_SESSIONS = 3;
const MAX_FILES = 3;

export function EditConflicts({ session }: { session: Summary }): JSX.Element | null {
  const { conflicts = [], workspace } = session;
  if (conflicts.length === 0) return null;
  const bySession = [...Map.groupBy(conflicts, (conflict) => conflict.session)];
  const titleOf = (id: string): string => findSession(id, workspace)?.title ?? id;
  return (
    <ul class="conflicts" aria-label="Conflicts">
      {bySession.slice(0, MAX_SESSIONS).map(([id, files]) => (
        <li key={id}>
          <strong>Conflict:</strong>{" "}
          {files.slice(0, MAX_FILES).map(({ path }, index) => (
            <>
              {index > 0 && ", "}
              <FileLink path={path} workspace={workspace}>
                {basename(path)}
              </FileLink>
            </>
          ))}
          {files.length > MAX_FILES && ` and ${pluralize(files.length - MAX_FILES, "more file")}`}{" "}
          also edited by <a href={transcriptLink({ id, workspace })}>{titleOf(id)}</a>
        </li>
      ))}
      {bySession.length > MAX_SESSIONS && (
        <li>and by {pluralize(bySession.length - MAX_SESSIONS, "more session")}</li>
      )}
    </ul>
  );
}
