// One session's row on the board.

import type { JSX } from "preact";

import type { Summary } from "../api/types";
import {
  countSubagents,
  formatCompact,
  pluralize,
  shortRef,
  totalTokens,
  formatTokensByKind,
} from "../format";
import { RequestCard } from "../requests/RequestCard";
import { link, transcriptLink } from "../route";
import { stripAnsi } from "../text/ansi";
import { ListPrice } from "../ui/ListPrice";
import { StateBadge } from "../ui/StateBadge";
import { DismissButton } from "./DismissButton";
import { EditConflicts } from "./EditConflicts";
import { projectName, projectOf } from "./projects";
import { isUnreachable, stateClass, workspacesOf } from "./sessions";
import { needsAttention } from "./sessionState";

export function SessionRow({ session }: { session: Summary }): JSX.Element {
  const { reason, doing, usage, workItems, workspace, listPriceUsd } = session;
  const subagentCount = countSubagents(session);
  return (
    <li class={`session ${stateClass(session)}`} data-row>
      <StateBadge session={session} />
      <div class="description">
        <a class="title" href={transcriptLink(session)}>
          {session.title ?? session.id}
        </a>
        {!session.request && (
          <span class={reason ? "reason" : "doing"}>{stripAnsi(reason ?? doing ?? "")}</span>
        )}
        <EditConflicts session={session} />
      </div>
      <div class="details">
        <span class="work">
          {workItems.map((name) =>
            // A remote workspace's work items are registered on its own node, so there is no page
            // to link to here.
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
          <span>{projectName(projectOf(session))}</span>
          <small>{session.branch}</small>
        </span>
        <span class="workspace">{workspacesOf(session)[0]}</span>
        <span class="pair">
          <span>{session.runtime}</span>
          <small>{subagentCount > 0 ? pluralize(subagentCount, "subagent") : session.model}</small>
        </span>
        <span class="pair totals" title={formatTokensByKind(usage)}>
          <span>{formatCompact(totalTokens(usage))} tokens</span>
          <small>{pluralize(session.total, "entry", "entries")}</small>
        </span>
        <span class="pair totals cost">
          {listPriceUsd !== undefined && (
            <>
              <ListPrice usd={listPriceUsd} partly={session.partlyPriced} />{" "}
              <small>list price</small>
            </>
          )}
        </span>
      </div>
      {!isUnreachable(session) && <RequestCard session={session} />}
      {needsAttention(session) && <DismissButton session={session} />}
    </li>
  );
}
