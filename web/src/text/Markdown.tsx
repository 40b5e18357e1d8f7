// Markdown as elements. No HTML is ever parsed, and nothing is loaded from elsewhere.

import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

import { Code } from "./Code";

/** The parser's time is not linear on every text. */
const LONGEST = 40_000;

export function Markdown({ text }: { text: string }): JSX.Element {
  const content = useMemo(() => {
    try {
      if (text.length <= LONGEST) return all(lexer(text, { gfm: true, breaks: true }));
    } catch {
      // It nests too deeply.
    }
    return <p class="plain">{text}</p>;
  }, [text]);
  return <div class="markdown">{content}</div>;
}

const all = (tokens: Token[] = []): ComponentChildren =>
  tokens.map((token) => one(token as MarkedToken));

function one(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return <p class={`heading depth-${token.depth}`}>{all(token.tokens)}</p>;
    case "text":
      return token.tokens ? all(token.tokens) : token.text;
    case "escape":
      return token.text;
    case "strong":
      return <strong>{all(token.tokens)}</strong>;
    case "em":
      return <em>{all(token.tokens)}</em>;
    case "del":
      return <del>{all(token.tokens)}</del>;
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code text={token.text} language={token.lang?.split(/\s/)[0]} />;
    case "blockquote":
      return <blockquote>{all(token.tokens)}</blockquote>;
    case "list": {
      const items = token.items.map((item) => <li>{all(item.tokens)}</li>);
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token);
    case "link":
      return outward(token.href, token.text ? all(token.tokens) : token.href);
    case "image":
      return outward(token.href, `[image: ${token.text || token.href}]`);
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    case "space":
      return null;
    default:
      return "block" in token && token.block ? <p class="plain">{token.raw}</p> : token.raw;
  }
}

function outward(href: string, label: ComponentChildren): JSX.Element {
  return /^https?:\/\//i.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  ) : (
    <span title={href}>{label}</span>
  );
}

function table({ header, rows }: Tokens.Table): JSX.Element {
  const cell = (Tag: "th" | "td", { tokens, align }: Tokens.TableCell): JSX.Element => (
    <Tag style={{ textAlign: align ?? "start" }}>{all(tokens)}</Tag>
  );
  return (
    <table>
      <thead>
        <tr>{header.map((each) => cell(each.text ? "th" : "td", each))}</tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr>{row.map((each) => cell("td", each))}</tr>
        ))}
      </tbody>
    </table>
  );
}
