// One of an entry's images, which a click enlarges.

import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { request } from "../api/client";
import { useLoad } from "../ui/useLoad";

/** An `img` element cannot send a token, so this fetches the image and shows it from an object URL. */
export function EntryImage({ path, label }: { path: string; label: string }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const { value: url, error } = useLoad(async () => {
    const response = await request(path);
    return URL.createObjectURL(await response.blob());
  }, [path]);
  useEffect(() => {
    if (!url) return;
    return () => URL.revokeObjectURL(url);
  }, [url]);
  if (!url) return <p class="note">{error?.message ?? label}</p>;
  return (
    <>
      <button class="enlarge" title="Enlarge" onClick={() => dialog.current?.showModal()}>
        <img class="picture" src={url} alt={label} />
      </button>
      <dialog
        class="image-dialog"
        ref={dialog}
        aria-label={label}
        onClick={() => dialog.current?.close()}
      >
        <button>Close</button>
        <img src={url} alt={label} />
      </dialog>
    </>
  );
}
