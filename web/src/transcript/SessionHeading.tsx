// Names the session that the next entries of a feed are from.

import type { JSX } from "preact";

import { findSession } from "../board/sessions";
import { transcriptLink } from "../route";

export function SessionHeading({
  id,
  workspace,
}: {
  id?: string;
  workspace?: string;
}): JSX.Element | null {
  if (!id) return null;
  return (
    <h2 class="session-heading">
      <a href={transcriptLink({ id, workspace })}>{findSession(id, workspace)?.title ?? id}</a>
    </h2>
  );
}
