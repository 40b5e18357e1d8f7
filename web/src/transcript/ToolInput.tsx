// Shows a tool call's input in the form that suits it: a shell command, Markdown or JSON.

import type { JSX } from "preact";

import type { Entry } from "../api/types";
import { Code } from "../text/Code";
import { Markdown } from "../text/Markdown";

/** The expected shape of a question to the user. A model wrote it, so any part may be missing. */
type Question = { question?: string; options?: Option[] } | null;
type Option = string | { label?: string; description?: string } | null;

export function ToolInput({ call }: { call: Entry }): JSX.Element {
  const input = call.tool?.input ?? call.content;
  if (typeof input !== "object") return <Code text={`${input}`} />;
  const fields = input as Record<string, unknown>;
  const command = fields.command === undefined ? fields.cmd : fields.command;
  // Some editing tools have a `command` too, which names an operation and is not for a shell.
  if (typeof command === "string" && call.tool?.kind !== "edit")
    return <Code text={command} language="bash" />;
  const prose = fields.plan ?? promptOrQuestions(call, fields);
  if (typeof prose === "string") return <Markdown text={prose} />;
  return <Code text={JSON.stringify(input, null, 2)} language="json" />;
}

function promptOrQuestions(call: Entry, { prompt, questions }: Record<string, unknown>): unknown {
  if (call.tool?.kind === "agent") return prompt;
  if (Array.isArray(questions)) return questions.map(questionToMarkdown).join("\n");
  return undefined;
}

function questionToMarkdown(question: Question): string {
  // Wrapping and flattening also accepts a single option that is not in an array.
  const options = [question?.options ?? []].flat();
  return [`\n**${question?.question}**\n`, ...options.map(optionToMarkdown)].join("\n");
}

function optionToMarkdown(option: Option): string {
  const parts = typeof option === "string" ? [option] : [option?.label, option?.description];
  return `- ${parts.filter(Boolean).join(": ")}`;
}
