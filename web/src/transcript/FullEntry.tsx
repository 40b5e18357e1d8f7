// Adds what a page leaves out of an entry: its images, and the rest of any truncated text.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { get, request, transcriptPath } from "../api/client";
import type { Entry } from "../api/types";
import { formatBytes } from "../format";
import { useLoad } from "../ui/useLoad";

const MAX_IMAGES = 20;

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
  const { value: fullEntry, error } = useLoad(async () => {
    if (clicks === 0 || !path) return undefined;
    return get<Entry>(path);
  }, [clicks]);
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
        <AuthenticatedImage
          path={`${path}/images/${index}`}
          label={`Image ${index + 1} of entry ${entry.n}`}
        />
      ))}
    </>
  );
}

/**
 * An `img` element cannot send a token, so this fetches the image and shows it from an object URL.
 */
function AuthenticatedImage({ path, label }: { path: string; label: string }): JSX.Element {
  const { value: url, error } = useLoad(async () => {
    const response = await request(path);
    return URL.createObjectURL(await response.blob());
  }, [path]);
  useEffect(() => {
    if (!url) return;
    return () => URL.revokeObjectURL(url);
  }, [url]);
  if (!url) return <p class="note">{error?.message ?? label}</p>;
  return <img class="picture" src={url} alt={label} />;
}
