// A drop-down that downloads a transcript in the chosen format.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { toApiError, request } from "../api/client";
import type { Summary } from "../api/types";
import { countSubagents } from "../format";
import { queryString } from "../route";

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
  const save = async (menu: HTMLSelectElement): Promise<void> => {
    const query = menu.value;
    menu.value = "";
    setStatus("Exporting…");
    try {
      await download(summary, query);
      setStatus("");
    } catch (error) {
      setStatus(`The export failed. ${toApiError(error).message}`);
    }
  };
  return (
    <span class="export">
      <small role="status">{status}</small>{" "}
      <select aria-label="Export" onChange={({ currentTarget }) => save(currentTarget)}>
        <option value="" hidden>
          Export
        </option>
        {Object.entries(FORMATS).map(([format, label]) => (
          <option value={queryString({ format })}>{label}</option>
        ))}
        {countSubagents(summary) > 0 &&
          Object.entries(FORMATS_WITH_SUBAGENTS).map(([format, label]) => (
            <option value={queryString({ format, subagents: "true" })}>
              {label} with subagents
            </option>
          ))}
      </select>
    </span>
  );
}
