// Decides which entry a transcript's page should go to.

import { useMemo } from "preact/hooks";

import type { Outline } from "../api/types";
import { rememberedPlace } from "../place";
import { route } from "../route";

/** Each navigation makes a new object, so following the same link twice jumps twice. */
export interface Target {
  n: number;
  /** The words of a search's hit, which are marked and brought into view. */
  words: string[];
  /** Where the entry was in the window when the user left. Without it, the entry is pointed out. */
  top?: number;
}

/** Returns the number of the entry that the URL links to with `?n=`, if it does. */
export function linkedEntry(): number | undefined {
  const n = route.value.query.get("n") ?? "";
  return /^\d+$/.test(n) ? Number(n) : undefined;
}

/** Returns where the user was in this page's log, unless they were following its end. */
export function rememberedTarget(): Target | undefined {
  const left = rememberedPlace()?.entry;
  return left && { ...left, words: [] };
}

/** `?subagent=` stands for the call that started that subagent. */
export function useTarget(total: number, outline: Outline | undefined): Target | undefined {
  const { query } = route.value;
  const call = outline?.subagents.find(({ id }) => id === query.get("subagent"));
  const linked = linkedEntry() ?? call?.n;
  const n = linked !== undefined && linked < total ? linked : undefined;
  return useMemo(() => {
    if (rememberedPlace()) return rememberedTarget();
    return n === undefined ? undefined : { n, words: query.get("find")?.split("\n") ?? [] };
  }, [route.value, n]);
}
