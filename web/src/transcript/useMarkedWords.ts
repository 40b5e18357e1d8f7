// A hook that marks a search's words in the linked entry, and scrolls to where they stand together.

import type { RefObject } from "preact";
import { useEffect } from "preact/hooks";

import type { Target } from "./target";

const MAX_MARKS_FOR_A_WORD = 500;
/** Words within this many characters of each other count as one hit. */
const NEARBY = 120;

interface Match {
  word: string;
  start: number;
}

/** A row's label repeats the start of its body, and has a clock that changes every second. */
function textNodesIn(row: Element): Text[] {
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  const nodes: Text[] = [];
  while (walker.nextNode()) nodes.push(walker.currentNode as Text);
  return nodes.filter((node) => !node.parentElement?.closest("summary, button, .timestamp"));
}

function findAll(text: string, word: string): Match[] {
  const matches: Match[] = [];
  let start = word ? text.indexOf(word) : -1;
  while (start >= 0 && matches.length < MAX_MARKS_FOR_A_WORD) {
    matches.push({ word, start });
    start = text.indexOf(word, start + word.length);
  }
  return matches;
}

/** Highlighting and terminal colours split a text into many nodes, so a match can span several. */
function toRange(nodes: Text[], { word, start }: Match): Range {
  const range = new Range();
  let offset = 0;
  for (const node of nodes) {
    if (start >= offset && start < offset + node.length) range.setStart(node, start - offset);
    if (start + word.length <= offset + node.length) {
      range.setEnd(node, start + word.length - offset);
      break;
    }
    offset += node.length;
  }
  return range;
}

function bestMatch(matches: Match[]): Match | undefined {
  const wordsNear = ({ start }: Match): number =>
    new Set(
      matches.filter((other) => Math.abs(other.start - start) < NEARBY).map(({ word }) => word),
    ).size;
  const scores = matches.map(wordsNear);
  return matches[scores.indexOf(Math.max(...scores))];
}

/** A long output scrolls inside the log, so each box around the range is scrolled in turn. */
function scrollToRange(range: Range, log: HTMLElement): void {
  for (
    let box = range.startContainer.parentElement;
    box && log.contains(box);
    box = box.parentElement
  ) {
    const { top, height } = box.getBoundingClientRect();
    box.scrollTop += range.getBoundingClientRect().top - top - height / 2;
  }
}

export function useMarkedWords(
  logRef: RefObject<HTMLElement | null>,
  target: Target | undefined,
): void {
  useEffect(() => {
    const log = logRef.current;
    if (!log || !target?.words.length) return;
    let markedText = "";
    // The row, and then the whole of its text, arrive after the page is first shown.
    const mark = (): void => {
      const row = log.querySelector(".target");
      const nodes = row ? textNodesIn(row) : [];
      const text = nodes.map(({ data }) => data).join("");
      if (text === markedText) return;
      markedText = text;
      const matches = target.words.flatMap((word) => findAll(text, word));
      CSS.highlights?.set("found", new Highlight(...matches.map((match) => toRange(nodes, match))));
      const best = bestMatch(matches);
      if (best) scrollToRange(toRange(nodes, best), log);
    };
    const observer = new MutationObserver(mark);
    observer.observe(log, { childList: true, subtree: true, characterData: true });
    mark();
    return () => {
      observer.disconnect();
      CSS.highlights?.delete("found");
    };
  }, [target]);
}
