// The top of a transcript's page: its title, state and details, and the tabs that choose a view.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { identity } from "../api/identity";
import type { Summary } from "../api/types";
import { DismissButton } from "../board/DismissButton";
import { EditConflicts } from "../board/EditConflicts";
import { projectName, projectOf } from "../board/projects";
import { searchScope } from "../dialogs";
import {
  formatCompact,
  pluralize,
  formatUsd,
  shortRef,
  totalTokens,
  formatTokensByKind,
} from "../format";
import { link, route, transcriptLink } from "../route";
import { ListPrice } from "../ui/ListPrice";
import { Reason } from "../ui/Reason";
import { StateBadge } from "../ui/StateBadge";
import { ExportMenu } from "./ExportMenu";
import { ResumeButton } from "./ResumeButton";

/** The label of each tab, keyed by the value of the route's `view` parameter. */
const VIEWS = {
  "": "Turns & tool calls",
  outline: "Outline",
  changes: "Changes",
  replay: "Replay",
  raw: "Raw records",
};

export function TranscriptHeader({
  summary,
  view,
}: {
  summary: Summary;
  view: string;
}): JSX.Element {
  const { workspace, parent, usage, costUsd, listPriceUsd, damaged, process } = summary;
  const unknownTypes = Object.keys(summary.unknown);
  // A narrow screen hides the details and the actions until they are asked for.
  const [isExpanded, setIsExpanded] = useState(false);
  return (
    <header class={isExpanded ? "heading" : "heading compact"}>
      <div class="line">
        <StateBadge session={summary} />
        <h1 title={summary.title}>{summary.title ?? summary.id}</h1>
        <button
          class="narrow-only"
          aria-expanded={isExpanded}
          onClick={() => setIsExpanded(!isExpanded)}
        >
          Details
        </button>
        <div class="actions">
          <button onClick={() => (searchScope.value = "session")}>Find in this session</button>
          <DismissButton session={summary} />
          <ResumeButton summary={summary} />
          <ExportMenu summary={summary} />
        </div>
      </div>
      {parent && !summary.parentGone && (
        <a
          class="parent"
          href={transcriptLink({ id: parent, workspace }, { subagent: summary.id })}
        >
          ← Parent session
        </a>
      )}
      <p class="details">
        {workspace && <a href={link(["w", workspace])}>{workspace}</a>}
        {summary.workItems.map((name) =>
          workspace ? (
            <span>{shortRef(name)}</span>
          ) : (
            <a href={link(["work", name])}>{shortRef(name)}</a>
          ),
        )}
        {summary.cwd && <span title={summary.cwd}>{projectName(projectOf(summary))}</span>}
        {summary.branch && <span>{summary.branch}</span>}
        <span>{summary.runtime}</span>
        {summary.model && <span>{summary.model}</span>}
        {process && <span>pid {process.pid}</span>}
        {process?.tmuxPane && <span>tmux pane {process.tmuxPane}</span>}
        <span title={formatTokensByKind(usage)}>{formatCompact(totalTokens(usage))} tokens</span>
        {listPriceUsd !== undefined && (
          <span>
            <ListPrice usd={listPriceUsd} partly={summary.partlyPriced} /> list price
          </span>
        )}
        {costUsd !== undefined && <span>{formatUsd(costUsd)} reported by the harness</span>}
        {identity.value?.role === "admin" && (
          <a href={link(["audit"], { session: summary.id })}>Who read it</a>
        )}
        {summary.fileGone && <span class="warn">Its file is gone: this is the kept copy</span>}
        {damaged > 0 && <span class="warn">{pluralize(damaged, "damaged line")}</span>}
        {unknownTypes.length > 0 && (
          <span class="warn" title={unknownTypes.join(", ")}>
            {pluralize(unknownTypes.length, "record type")} not understood
          </span>
        )}
      </p>
      <EditConflicts session={summary} />
      <Reason session={summary} />
      <div class="line tabs">
        <nav aria-label="Views of this transcript">
          {Object.entries(VIEWS).map(([name, label]) => (
            <a
              class={name === "outline" ? "narrow-only" : undefined}
              href={link(route.value.path, { view: name })}
              aria-current={name === view ? "page" : undefined}
            >
              {label}
            </a>
          ))}
        </nav>
        {summary.total > 0 && (
          <a
            class="start"
            data-start
            href={link(route.value.path, { n: 0 })}
            title="Go to the first entry (g)"
          >
            ↑ Start
          </a>
        )}
        <p class="caption" title={summary.path}>
          {summary.path}
        </p>
      </div>
    </header>
  );
}
