import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

import { clock, dateAndTime } from "../format";
import { transcriptLink } from "../route";
import { Markdown } from "../text/Markdown";
import { Output, withoutColours } from "../text/Output";
import { Fold } from "../ui/Fold";
import { Call } from "./Call";
import type { RowProps } from "./rowProps";
import { Whole } from "./Whole";

const FOLDED: Record<string, string> = {
  thinking: "Thinking",
  context: "Context",
  summary: "Summary",
  output: "Output",
  notification: "Notification",
  damaged: "Damaged record",
};
const KNOWN_CLASS =
  /^(user|agent|thinking|tool_call|tool_result|system|command|error|damaged|interrupt|compaction)$/;

export function EntryRow(props: RowProps): JSX.Element {
  const { entry, result, place, running, abandoned, isTarget } = props;
  // The same element is not rendered again.
  return useMemo(() => {
    const marks = [entry.type, entry.kind].filter((name) => KNOWN_CLASS.test(`${name}`));
    const states = Object.entries({ abandoned, sidechain: entry.sidechain, target: isTarget });
    const time = entry.time ? clock(entry.time) : `#${entry.n}`;
    return (
      <div
        class={["entry", ...marks, ...states.flatMap(([name, on]) => (on ? [name] : []))].join(" ")}
        data-row
      >
        {entry.session ? (
          <a
            class="when"
            href={transcriptLink({ id: entry.session, workspace: place.workspace }, { n: entry.n })}
            title={`Link to entry ${entry.n}${entry.time ? `, ${dateAndTime(entry.time)}` : ""}`}
          >
            {time}
          </a>
        ) : (
          <span class="when" />
        )}
        <div class="body">
          {entry.rewind !== undefined && (
            <p class="aside">Rewound: the dimmed turns above were abandoned</p>
          )}
          {abandoned && entry.type === "user" && <p class="aside">Abandoned</p>}
          {entry.type === "tool_call" || entry.type === "tool_result" ? (
            <Call {...props} />
          ) : (
            said(props)
          )}
        </div>
      </div>
    );
  }, [entry, result, place, running, abandoned, isTarget]);
}

function said({ entry, place, isTarget }: RowProps): ComponentChildren {
  const kind = entry.kind ?? entry.type;
  const whole = (show: (text: string) => ComponentChildren): JSX.Element => (
    <Whole entry={entry} workspace={place.workspace}>
      {({ content }) => show(content)}
    </Whole>
  );
  if (entry.type === "agent") return whole((text) => <Markdown text={text} />);
  if (!Object.hasOwn(FOLDED, kind))
    return whole((text) => <p class="plain">{withoutColours(text)}</p>);
  const isProse = kind === "thinking" || kind === "summary" || kind === "notification";
  const label = (
    <>
      <span class="label">{FOLDED[kind]}</span>
      <span class="gist">{withoutColours(entry.content.slice(0, 300))}</span>
    </>
  );
  return (
    <Fold class="aside-fold" label={label} startsOpen={isTarget}>
      {() => whole((text) => (isProse ? <Markdown text={text} /> : <Output text={text} />))}
    </Fold>
  );
}
