// A menu that downloads a transcript in the chosen format.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";

import { toApiError, request } from "../api/client";
import type { Summary } from "../api/types";
import { countSubagents } from "../format";
import { type Query, queryString } from "../route";

const FORMATS_WITH_SUBAGENTS = { markdown: "Markdown", html: "HTML page", jsonl: "JSONL" };
const FORMATS = { ...FORMATS_WITH_SUBAGENTS, atif: "ATIF" };

const OBJECT_URL_LIFETIME_MS = 60_000;

/** A plain link cannot send a token, so this fetches the export and saves it from an object URL. */
async function download(summary: Summary, query: string): Promise<void> {
  const response = await request(`${summary.href}/export${query}`);
  // The header has the form `attachment; filename="<name>"`.
  const fileName = response.headers.get("Content-Disposition")?.split('"')[1];
  // The generic type keeps a browser from opening an HTML export as a page of this origin.
  const file = new Blob([await response.blob()], { type: "application/octet-stream" });
  const link = document.createElement("a");
  link.download = fileName ?? summary.id;
  link.href = URL.createObjectURL(file);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), OBJECT_URL_LIFETIME_MS);
}

export function ExportMenu({ summary }: { summary: Summary }): JSX.Element {
  const [status, setStatus] = useState("");
  const menu = useRef<HTMLDetailsElement>(null);
  const close = (): void => {
    if (!menu.current?.open) return;
    menu.current.open = false;
    menu.current.querySelector("summary")?.focus();
  };
  const save = async (query: string): Promise<void> => {
    close();
    setStatus("Exporting…");
    try {
      await download(summary, query);
      setStatus("");
    } catch (error) {
      setStatus(`The export failed. ${toApiError(error).message}`);
    }
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") close();
    if (!step || !menu.current) return;
    event.preventDefault();
    menu.current.open = true;
    const items = [...menu.current.querySelectorAll<HTMLElement>("summary, button")];
    items[items.findIndex((item) => item === event.target) + step]?.focus();
  };
  const closeIfLeft = ({ relatedTarget }: FocusEvent): void => {
    // Safari does not focus a button that is clicked, so only a move to another control closes it.
    if (relatedTarget && menu.current?.contains(relatedTarget as Node) === false)
      menu.current.open = false;
  };
  const renderItem = (label: string, query: Query): JSX.Element => (
    <button onClick={() => void save(queryString(query))}>{label}</button>
  );
  return (
    <div class="export">
      <small role="status">{status}</small>
      <details class="menu" ref={menu} onKeyDown={onKeyDown} onFocusOut={closeIfLeft}>
        <summary>Export</summary>
        <div>
          {Object.entries(FORMATS).map(([format, label]) => renderItem(label, { format }))}
          {countSubagents(summary) > 0 &&
            Object.entries(FORMATS_WITH_SUBAGENTS).map(([format, label]) =>
              renderItem(`${label} with subagents`, { format, subagents: "true" }),
            )}
        </div>
      </details>
    </div>
  );
}
