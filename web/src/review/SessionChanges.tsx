// All that a session and its subagents changed, file by file.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { describeGaps, readFirstPages } from "../api/readings";
import type { EditHistory, MadeEdit, Summary } from "../api/types";
import { pluralize } from "../format";
import { comparablePath, relativePath } from "../paths";
import { DiffStat } from "../text/DiffStat";
import { Collapsible } from "../ui/Collapsible";
import { Banner, LoadError, Loading, Notice } from "../ui/Notice";
import { useReadings } from "../ui/useReadings";
import { EditCard, editKey } from "./EditCard";

const EDITS_PER_PAGE = 200;
/** Highlighting is slow, so files start open only until their patches add up to this length. */
const OPEN_PATCH_LENGTH = 100_000;

interface ChangedFile {
  key: string;
  path: string;
  /** The oldest first, which is the order in which they can be followed. */
  edits: MadeEdit[];
  startsOpen: boolean;
}

function groupByFile(newestFirst: MadeEdit[]): ChangedFile[] {
  const files = [...Map.groupBy(newestFirst.toReversed(), ({ path }) => comparablePath(path))];
  let patchLength = 0;
  return files
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, edits]) => {
      const startsOpen = patchLength < OPEN_PATCH_LENGTH;
      patchLength += edits.reduce((total, { patch }) => total + patch.length, 0);
      return { key, path: edits[0]?.path ?? key, edits, startsOpen };
    });
}

export function SessionChanges({ summary }: { summary: Summary }): JSX.Element {
  const { id, workspace, cwd } = summary;
  const { value, error, hasMore, loadingMore, loadMore, reload } = useReadings<EditHistory>(
    () => readFirstPages([workspace], "/edits", { session: id, limit: EDITS_PER_PAGE }),
    [id, workspace],
  );
  const edits = useMemo(
    () => value?.flatMap(({ pages }) => pages).flatMap((page) => page.edits) ?? [],
    [value],
  );
  const files = useMemo(() => groupByFile(edits), [edits]);
  const totalWhenLoaded = useMemo(() => summary.total, [value?.[0]?.pages[0]]);
  const warning = value ? describeGaps(value) : "";
  const authorOf = ({ session, title }: MadeEdit): string | undefined =>
    session === id ? undefined : `Subagent: ${title ?? session}`;
  return (
    <div class="changes" role="region" aria-label="Changes" tabIndex={0}>
      <div class="toolbar">
        {edits.length > 0 && (
          <h2>
            {hasMore && "The newest "}
            {pluralize(edits.length, "edit")} to {pluralize(files.length, "file")}{" "}
            <DiffStat edits={edits} />
          </h2>
        )}
        {hasMore && (
          <button aria-disabled={loadingMore} onClick={loadMore}>
            Load earlier edits
          </button>
        )}
        {/* The diffs do not update by themselves, so that they stay still while being read. */}
        <button onClick={reload}>Refresh</button>
        <small role="status">
          {value && summary.total !== totalWhenLoaded && "The session has new entries."}
        </small>
      </div>
      <p class="note">Changes made by shell commands are not seen.</p>
      {warning && <Banner tone="warn">{warning}</Banner>}
      {error && <LoadError what="the changes" error={error} />}
      {!value && !error && <Loading what="the changes" />}
      {value && edits.length === 0 && !warning && !hasMore && (
        <Notice title="No edits">This session has not edited a file with an editing tool.</Notice>
      )}
      {files.map((file) => (
        <Collapsible
          key={file.key}
          class="changed-file collapsed-entry"
          startsOpen={file.startsOpen}
          label={
            <>
              <span class="path">{relativePath(file.path, cwd)}</span>
              <span class="number">{pluralize(file.edits.length, "edit")}</span>
              <DiffStat edits={file.edits} />
            </>
          }
        >
          {() =>
            file.edits.map((edit) => (
              <EditCard key={editKey(edit)} edit={edit} author={authorOf(edit)} cwd={cwd} />
            ))
          }
        </Collapsible>
      ))}
    </div>
  );
}
