// What a page leaves out of an entry: its images, and the rest of it if it was cut.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { get, hrefOf, request } from "../api/client";
import type { Entry } from "../api/types";
import { size } from "../format";
import { useLoad } from "../ui/useLoad";

const MOST_IMAGES = 20;

interface Props {
  entry: Entry;
  workspace: string | undefined;
  children: (entry: Entry) => ComponentChildren;
}

export function Whole({ entry, workspace, children }: Props): JSX.Element {
  const path = entry.session && `${hrefOf(entry.session, workspace)}/lines/${Number(entry.n)}`;
  const [attempts, setAttempts] = useState(0);
  const { value: whole, refusal } = useLoad(
    async () => (attempts && path ? get<Entry>(path) : undefined),
    [attempts],
  );
  return (
    <>
      {children(whole ?? entry)}
      {path && entry.cut && !whole ? (
        <button class="whole" onClick={() => setAttempts(attempts + 1)}>
          Load all {size(entry.cut)}
        </button>
      ) : null}
      {whole?.cut && <p class="aside">The rest of its {size(whole.cut)} is not available.</p>}
      {refusal && <p class="aside">{refusal.message}</p>}
      {path &&
        Array.from({ length: Math.min(entry.images ?? 0, MOST_IMAGES) }, (_, index) => (
          <Picture
            path={`${path}/images/${index}`}
            label={`Image ${index + 1} of entry ${entry.n}`}
          />
        ))}
    </>
  );
}

/** An `img` cannot send a token, so the bytes are fetched. */
function Picture({ path, label }: { path: string; label: string }): JSX.Element {
  const { value: url, refusal } = useLoad(
    async () => URL.createObjectURL(await (await request(path)).blob()),
    [path],
  );
  useEffect(() => () => void (url && URL.revokeObjectURL(url)), [url]);
  return url ? (
    <img class="picture" src={url} alt={label} />
  ) : (
    <p class="aside">{refusal?.message ?? label}</p>
  );
}
