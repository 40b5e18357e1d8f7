// Renders Markdown as elements. The text is untrusted, so no HTML is parsed and no image is loaded.

import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

import { Code } from "./Code";

/** Longer text is shown unformatted, because some input takes the parser more than linear time. */
const MAX_PARSED_LENGTH = 40_000;

export function Markdown({ text }: { text: string }): JSX.Element {
  const content = useMemo(() => {
    try {
      if (text.length <= MAX_PARSED_LENGTH)
        return renderTokens(lexer(text, { gfm: true, breaks: true }));
    } catch {
      // Very deep nesting overflows the stack, so fall back to plain text.
    }
    return <p class="plain">{text}</p>;
  }, [text]);
  return <div class="markdown">{content}</div>;
}

function renderTokens(tokens: Token[] = []): ComponentChildren {
  return tokens.map((token) => renderToken(token as MarkedToken));
}

function renderToken(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return <p>{renderTokens(token.tokens)}</p>;
    case "heading":
      return <p class={`heading depth-${token.depth}`}>{renderTokens(token.tokens)}</p>;
    case "text":
      return token.tokens ? renderTokens(token.tokens) : token.text;
    case "escape":
      return token.text;
    case "strong":
      return <strong>{renderTokens(token.tokens)}</strong>;
    case "em":
      return <em>{renderTokens(token.tokens)}</em>;
    case "del":
      return <del>{renderTokens(token.tokens)}</del>;
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code text={token.text} language={token.lang?.split(/\s/)[0]} />;
    case "blockquote":
      return <blockquote>{renderTokens(token.tokens)}</blockquote>;
    case "list": {
      const items = token.items.map((item) => <li>{renderTokens(item.tokens)}</li>);
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return renderTable(token);
    case "link":
      return renderLink(token.href, token.text ? renderTokens(token.tokens) : token.href);
    case "image":
      return renderLink(token.href, `[image: ${token.text || token.href}]`);
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    case "space":
      return null;
    default:
      // Anything else, including raw HTML, is shown as the text that was written.
      return "block" in token && token.block ? <p class="plain">{token.raw}</p> : token.raw;
  }
}

/**
 * Only web addresses become links, so a transcript cannot link to a script or to this service's own
 * paths.
 */
function renderLink(href: string, label: ComponentChildren): JSX.Element {
  const isWebAddress = /^https?:\/\//i.test(href);
  if (!isWebAddress) return <span title={href}>{label}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

function renderTable({ header, rows }: Tokens.Table): JSX.Element {
  const renderCell = (Tag: "th" | "td", { tokens, align }: Tokens.TableCell): JSX.Element => (
    <Tag style={{ textAlign: align ?? "start" }}>{renderTokens(tokens)}</Tag>
  );
  return (
    <table>
      <thead>
        <tr>{header.map((cell) => renderCell(cell.text ? "th" : "td", cell))}</tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr>{row.map((cell) => renderCell("td", cell))}</tr>
        ))}
      </tbody>
    </table>
  );
}
