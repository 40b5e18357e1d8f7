import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { asRefusal, request } from "../api/client";
import type { Summary } from "../api/types";

const FORMATS = { markdown: "Markdown", html: "HTML page", jsonl: "JSONL", atif: "ATIF" };

/** A link cannot send a token, so the document is fetched and then saved. */
export function ExportMenu({ summary }: { summary: Summary }): JSX.Element {
  const [status, setStatus] = useState("");
  const save = async (menu: HTMLSelectElement): Promise<void> => {
    const format = menu.value;
    menu.value = "";
    setStatus("Exporting…");
    try {
      const response = await request(`${summary.href}/export?format=${format}`);
      const link = document.createElement("a");
      link.download = response.headers.get("Content-Disposition")?.split('"')[1] ?? summary.id;
      link.href = URL.createObjectURL(
        new Blob([await response.blob()], { type: "application/octet-stream" }),
      );
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
      setStatus("");
    } catch (error) {
      setStatus(`The export failed. ${asRefusal(error).message}`);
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
          <option value={format}>{label}</option>
        ))}
      </select>
    </span>
  );
}
