// Adds what a page leaves out of an entry: its images, and the rest of any truncated text.

import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useRef, useState } from "preact/hooks";

import { getExact, transcriptPath } from "../api/client";
import type { Entry } from "../api/types";
import { formatBytes } from "../format";
import { useLoad } from "../ui/useLoad";
import { EntryImage } from "./EntryImage";

const MAX_IMAGES = 20;

/** This is true inside the row of a search's hit, whose words may be in the part that was cut. */
export const ShowsWholeEntry = createContext(false);

interface Props {
  entry: Entry;
  workspace: string | undefined;
  /** Renders the entry. It is given the full entry once the user has loaded that. */
  children: (entry: Entry) => ComponentChildren;
}

export function FullEntry({ entry, workspace, children }: Props): JSX.Element {
  const path =
    entry.session && `${transcriptPath(entry.session, workspace)}/lines/${Number(entry.n)}`;
  // Counting clicks lets the user try again after a failure.
  const [clicks, setClicks] = useState(0);
  const isWanted = useRef(false);
  const showsWhole = useContext(ShowsWholeEntry);
  isWanted.current ||= clicks > 0 || (showsWhole && Boolean(entry.cut));
  const { value: fullEntry, error } = useLoad(async () => {
    if (!isWanted.current || !path) return undefined;
    return getExact<Entry>(path);
  }, [clicks, isWanted.current]);
  const imageCount = path ? Math.min(entry.images ?? 0, MAX_IMAGES) : 0;
  return (
    <>
      {children(fullEntry ?? entry)}
      {path && entry.cut && !fullEntry ? (
        <button class="load-all" onClick={() => setClicks(clicks + 1)}>
          Load all {formatBytes(entry.cut)}
        </button>
      ) : null}
      {fullEntry?.cut && (
        <p class="note">The rest of its {formatBytes(fullEntry.cut)} is not available.</p>
      )}
      {error && <p class="note">{error.message}</p>}
      {Array.from({ length: imageCount }, (_, index) => (
        <EntryImage
          path={`${path}/images/${index}`}
          label={`Image ${index + 1} of entry ${entry.n}`}
        />
      ))}
    </>
  );
}
