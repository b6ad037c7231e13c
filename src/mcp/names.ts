import { type ObjectKind } from "../kernel/entry-kinds.ts";
import { hasCode } from "../kernel/errors.ts";
import type { Invoke } from "../kernel/operation.ts";
import { closestNames, fold } from "../kernel/text.ts";
import { operationOf } from "./core-tools.ts";

/** The most that a list operation gives at once. */
const WHOLE_LIST = 100_000;

interface Page {
  readonly names: string[];
  readonly nextOffset: number | undefined;
}

export async function pageOf(invoke: Invoke, kind: ObjectKind, offset: number, limit: number): Promise<Page> {
  // Domains are few, and their list has no pages.
  const paged = kind !== "domain";
  const output = (await invoke(operationOf(kind, "list"), paged ? { offset, limit } : {})) as { nextOffset?: number };
  const items = (Object.values(output) as unknown[]).find(Array.isArray) as { name: string }[];
  return { names: items.map(({ name }) => name), nextOffset: output.nextOffset };
}

/** Names that start with what was typed, or have a part that does; then those that hold it; or else near misses. */
export async function completeName(invoke: Invoke, kind: ObjectKind, typed: string): Promise<string[]> {
  try {
    const { names } = await pageOf(invoke, kind, 0, WHOLE_LIST);
    const wanted = fold(typed);
    const rank = (name: string): number => (`.${fold(name)}`.includes(`.${wanted}`) ? 0 : 1);
    const holding = names.filter((name) => fold(name).includes(wanted));
    return holding.length > 0 ? holding.toSorted((a, b) => rank(a) - rank(b)) : closestNames(typed, names);
  } catch (error) {
    if (hasCode(error, "STORE_NOT_FOUND")) return [];
    throw error;
  }
}
