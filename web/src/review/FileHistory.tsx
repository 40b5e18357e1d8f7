// The page that lists the edits that agents made to a file, or below a folder.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { describeGaps, hasNextPage, type Reading, readFirstPages } from "../api/readings";
import { MAX_SOURCES, type Source, sourcesFor } from "../api/sources";
import type { EditHistory, Identity, MadeEdit } from "../api/types";
import { link, route, setQuery } from "../route";
import { Banner, LoadError, Loading, Notice, SignedOutBanner } from "../ui/Notice";
import { useReadings } from "../ui/useReadings";
import { EditCard, editKey } from "./EditCard";

const EDITS_PER_PAGE = 20;

export function FileHistory({ me }: { me: Identity }): JSX.Element {
  const path = route.value.query.get("path") ?? "";
  const workspace = route.value.query.get("workspace") ?? "";
  const [typed, setTyped] = useState(path);
  useEffect(() => setTyped(path), [path]);
  const sources = workspace ? [workspace] : sourcesFor(me);
  const workspaces = new Set([...me.workspaces.map(({ id }) => id), workspace].filter(Boolean));
  const submit = (event: Event): void => {
    event.preventDefault();
    location.hash = link(["history"], { path: typed.trim(), workspace });
  };
  return (
    <div class="page history">
      <h1>File history</h1>
      <form class="filters" role="search" onSubmit={submit}>
        <input
          data-filter
          aria-label="Path"
          placeholder="The absolute path of a file or a folder"
          autocapitalize="off"
          spellcheck={false}
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
        <button class="primary">Show</button>
        {workspaces.size > 0 && (
          <select
            aria-label="workspace"
            value={workspace}
            onChange={({ currentTarget }) => setQuery({ workspace: currentTarget.value })}
          >
            <option value="">All workspaces</option>
            {[...workspaces].map((id) => (
              <option key={id}>{id}</option>
            ))}
          </select>
        )}
      </form>
      <p class="muted">
        The edits that agents made, in any worktree of the project, the newest first. Changes made
        by shell commands are not seen.
      </p>
      <SignedOutBanner what="covered" />
      {sources.length > MAX_SOURCES && (
        <Banner>This covers {MAX_SOURCES} workspaces at most. Choose another one to see it.</Banner>
      )}
      {path && (
        <Edits key={`${workspace} ${path}`} path={path} sources={sources.slice(0, MAX_SOURCES)} />
      )}
    </div>
  );
}

/** Merges the sources' edits, and stops where a source's next page could hold a newer one. */
function newestFirst(readings: Reading<EditHistory>[]): MadeEdit[] {
  const editsOf = ({ pages }: Reading<EditHistory>): MadeEdit[] =>
    pages.flatMap(({ edits }) => edits);
  const timeOf = ({ time }: MadeEdit): number => Date.parse(time);
  // A source that fails is named in a warning, and must not hold back the others.
  const unfinished = readings.filter((reading) => hasNextPage(reading) && !reading.error);
  const end = Math.max(...unfinished.flatMap((reading) => editsOf(reading).slice(-1)).map(timeOf));
  const edits = readings.flatMap(editsOf).filter((edit) => timeOf(edit) >= end);
  return edits.sort((a, b) => timeOf(b) - timeOf(a));
}

function Edits({ path, sources }: { path: string; sources: Source[] }): JSX.Element {
  const { value, error, hasMore, loadingMore, loadMore } = useReadings<EditHistory>(
    () => readFirstPages(sources, "/edits", { path, limit: EDITS_PER_PAGE }),
    [],
  );
  if (error) return <LoadError what="this history" error={error} />;
  if (!value) return <Loading what="the history" />;
  const edits = newestFirst(value);
  const warning = describeGaps(value);
  const authorOf = ({ title, session, workspace }: MadeEdit): string =>
    [title ?? session, workspace].filter(Boolean).join(" · ");
  return (
    <>
      {warning && <Banner tone="warn">{warning}</Banner>}
      {edits.length === 0 && <NoEdits isIncomplete={Boolean(warning) || hasMore} />}
      {edits.map((edit) => (
        <EditCard key={editKey(edit)} edit={edit} author={authorOf(edit)} />
      ))}
      {hasMore && (
        <button aria-disabled={loadingMore} onClick={loadMore}>
          Show more
        </button>
      )}
    </>
  );
}

function NoEdits({ isIncomplete }: { isIncomplete: boolean }): JSX.Element {
  if (isIncomplete) {
    return (
      <Notice title="The history is incomplete">
        What could be read has no edits to this path.
      </Notice>
    );
  }
  return <Notice title="No edits">No session that you may read has edited this path.</Notice>;
}
