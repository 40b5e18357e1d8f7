import type { JSX } from "preact";

import type { Summary } from "../api/types";
import { compact, counted, lastName, shortRef, tokens, tokensByKind } from "../format";
import { link, transcriptLink } from "../route";
import { withoutColours } from "../text/Output";
import { StateMark } from "../ui/StateMark";
import { workspaceOf } from "./sessions";

export function SessionRow({ session }: { session: Summary }): JSX.Element {
  const { reason, doing, subagents, usage, workItems, workspace } = session;
  return (
    <li class={`session ${session.state}`} data-row>
      <StateMark session={session} />
      <div class="what">
        <a class="title" href={transcriptLink(session)}>
          {session.title ?? session.id}
        </a>
        <span class={reason ? "reason" : "doing"}>{withoutColours(reason ?? doing ?? "")}</span>
      </div>
      <div class="facts">
        <span class="work">
          {workItems.map((name) =>
            // Work items are their node's, so a workspace's have no page here.
            workspace ? (
              <span class="chip" key={name} title={name}>
                {shortRef(name)}
              </span>
            ) : (
              <a class="chip" key={name} title={name} href={link(["work", name])}>
                {shortRef(name)}
              </a>
            ),
          )}
        </span>
        <span class="pair project" title={session.cwd}>
          <span>{lastName(session.cwd)}</span>
          <small>{session.branch}</small>
        </span>
        <span class="workspace">{workspaceOf(session)}</span>
        <span class="pair">
          <span>{session.runtime}</span>
          <small>
            {subagents.length > 0 ? counted(subagents.length, "subagent") : session.model}
          </small>
        </span>
        <span class="pair figures" title={tokensByKind(usage)}>
          <span>{compact(tokens(usage))} tokens</span>
          <small>{counted(session.total, "entry", "entries")}</small>
        </span>
      </div>
    </li>
  );
}
