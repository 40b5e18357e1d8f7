// The button that copies the shell command that continues a session.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import type { Summary } from "../api/types";
import { Revealed } from "../text/Revealed";

const COPIED_NOTICE_MS = 2000;

function shellQuote(word: string): string {
  return /^[\w@+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function resumeCommand({ resume, cwd }: Summary): string | undefined {
  if (!resume?.length) return undefined;
  const commands = cwd ? [["cd", cwd], resume] : [resume];
  const line = commands.map((words) => words.map(shellQuote).join(" ")).join(" && ");
  // A terminal acts on a pasted control character even inside quotes.
  return /\p{Cc}/u.test(line) ? undefined : line;
}

export function ResumeButton({ summary }: { summary: Summary }): JSX.Element | null {
  const [outcome, setOutcome] = useState<"copied" | "failed">();
  const command = resumeCommand(summary);
  if (!command) return null;
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(command);
      setOutcome("copied");
      setTimeout(() => setOutcome(undefined), COPIED_NOTICE_MS);
    } catch {
      // Browsers offer the clipboard only over HTTPS or on a loopback address.
      setOutcome("failed");
    }
  };
  return (
    <span class="resume">
      <button title={command} onClick={() => void copy()}>
        Copy resume command
      </button>
      <span aria-live="polite">
        {outcome === "copied" && "Copied."}
        {outcome === "failed" && (
          <>
            Copy it by hand:{" "}
            <code>
              <Revealed text={command} />
            </code>
          </>
        )}
      </span>
    </span>
  );
}
