// One edit that was made: when and by which session, the prompt behind it, and its diff.

import type { JSX } from "preact";

import type { MadeEdit } from "../api/types";
import { formatDateTime } from "../format";
import { transcriptLink } from "../route";
import { stripAnsi } from "../text/ansi";
import { Diff } from "../text/Diff";

interface Props {
  edit: MadeEdit;
  /** Names the edit's session. It is left out where the page is about that session. */
  author?: string;
  cwd?: string;
}

/** One call can edit several files, and one session can be in several workspaces. */
export function editKey({ href, n, path }: MadeEdit): string {
  return `${href} ${n} ${path}`;
}

export function EditCard({ edit, author, cwd }: Props): JSX.Element {
  const { session: id, workspace, n, time, prompt } = edit;
  return (
    <article class="edit" data-row>
      <p class="byline">
        <a href={transcriptLink({ id, workspace }, { n })} title={`Go to entry ${n}`}>
          {author && <strong>{author}</strong>} <time dateTime={time}>{formatDateTime(time)}</time>
        </a>
      </p>
      {prompt && (
        <a
          class="prompt"
          href={transcriptLink({ id, workspace }, { n: prompt.n })}
          title="Go to this prompt"
        >
          {stripAnsi(prompt.text) || `Entry ${prompt.n}`}
        </a>
      )}
      <Diff edit={edit} workspace={workspace} cwd={cwd} />
    </article>
  );
}
