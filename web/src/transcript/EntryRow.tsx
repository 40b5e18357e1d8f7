// One row of a log: an entry's time, and its content as a message or a tool call.

import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

import { formatDateTime, formatTime } from "../format";
import { transcriptLink } from "../route";
import { stripAnsi } from "../text/ansi";
import { Markdown } from "../text/Markdown";
import { Output } from "../text/Output";
import { Collapsible } from "../ui/Collapsible";
import { FullEntry, ShowsWholeEntry } from "./FullEntry";
import { preview } from "./preview";
import { isPointedOut, type RowProps } from "./rowProps";
import { ToolCall } from "./ToolCall";

/** The kinds of entry that start collapsed, with the label of each. */
const COLLAPSED_LABELS: Record<string, string> = {
  thinking: "Thinking",
  context: "Context",
  summary: "Summary",
  output: "Output",
  notification: "Notification",
  damaged: "Damaged record",
};
/**
 * Only these types and kinds become CSS classes, so that an entry cannot pick up unrelated styles.
 */
const ALLOWED_CLASSES =
  /^(user|agent|thinking|tool_call|tool_result|system|command|error|damaged|interrupt|compaction)$/;

export function EntryRow(props: RowProps): JSX.Element {
  const { entry, position, result, origin, running, abandoned, target } = props;
  const isTool = entry.type === "tool_call" || entry.type === "tool_result";
  // Preact skips an element that it has already rendered, so unchanged rows cost nothing.
  return useMemo(
    () => (
      <div class={rowClasses(props)} data-row data-n={position} data-target={target && ""}>
        {renderPermalink(props)}
        <div class="body">
          {entry.rewind !== undefined && (
            <p class="note">Rewound: the dimmed turns above were abandoned</p>
          )}
          {entry.agent && <p class="note">{entry.agent}</p>}
          {abandoned && entry.type === "user" && <p class="note">Abandoned</p>}
          <ShowsWholeEntry.Provider value={Boolean(target?.words.length)}>
            {isTool ? <ToolCall {...props} /> : renderMessage(props)}
          </ShowsWholeEntry.Provider>
        </div>
      </div>
    ),
    [entry, position, result, origin, running, abandoned, target],
  );
}

function rowClasses(props: RowProps): string {
  const { entry, abandoned } = props;
  const typeAndKind = [entry.type, entry.kind].filter((name) => ALLOWED_CLASSES.test(`${name}`));
  const classes = ["entry", ...typeAndKind];
  if (abandoned) classes.push("abandoned");
  if (entry.sidechain) classes.push("sidechain");
  if (isPointedOut(props)) classes.push("target");
  return classes.join(" ");
}

/**
 * Shows the entry's time as a link to it. An entry from another program may name no session to link
 * to.
 */
function renderPermalink({ entry, origin }: RowProps): JSX.Element {
  const { session, n, time } = entry;
  if (!session) return <span class="timestamp" />;
  const href = transcriptLink({ id: session, workspace: origin.workspace }, { n });
  const title = time ? `Link to entry ${n}, ${formatDateTime(time)}` : `Link to entry ${n}`;
  return (
    <a class="timestamp" href={href} title={title}>
      {time ? formatTime(time) : `#${n}`}
    </a>
  );
}

function renderMessage(props: RowProps): ComponentChildren {
  const { entry, origin } = props;
  const kind = entry.kind ?? entry.type;
  const renderContent = (render: (text: string) => ComponentChildren): JSX.Element => (
    <FullEntry entry={entry} workspace={origin.workspace}>
      {({ content }) => render(content)}
    </FullEntry>
  );
  if (entry.type === "agent") return renderContent((text) => <Markdown text={text} />);
  if (!Object.hasOwn(COLLAPSED_LABELS, kind)) {
    return renderContent((text) => <p class="plain">{stripAnsi(text)}</p>);
  }
  const isProse = kind === "thinking" || kind === "summary" || kind === "notification";
  const Body = isProse ? Markdown : Output;
  const label = (
    <>
      <span class="label">{COLLAPSED_LABELS[kind]}</span>
      <span class="preview">{preview(entry.content)}</span>
    </>
  );
  return (
    <Collapsible
      class="collapsed-entry"
      label={label}
      startsOpen={isPointedOut(props) && props.target}
    >
      {() => renderContent((text) => <Body text={text} />)}
    </Collapsible>
  );
}
