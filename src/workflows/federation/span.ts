import type { ServingContext } from "../../core/serving/get.ts";
import { AlmanacError, toAlmanacError } from "../../kernel/errors.ts";
import type { Invoke } from "../../kernel/operation.ts";
import { paginate } from "../../kernel/paging.ts";
import { quoteList } from "../../kernel/text.ts";
import type { SearchContext } from "../../vector/meaning.ts";
import { type AnyOperation, type AttachedStore, askEach, isUnknownName, LEFT_OUT } from "./attached-store.ts";
import { type Fields, qualify, splitStore } from "./names.ts";
import type { Rule } from "./rules.ts";

export interface SpanningCall {
  readonly operation: AnyOperation;
  /** With no store in its names. */
  readonly input: Fields;
  readonly context: ServingContext;
  readonly rule: Rule;
  /** The store that the input named, if it named one. */
  readonly only: AttachedStore | undefined;
  readonly attached: () => Promise<readonly AttachedStore[]>;
}

export async function runIn(store: AttachedStore, call: SpanningCall, input = call.input): Promise<Fields> {
  return qualify(await store.run(call.operation, input, call.context), store.name, call.rule.names);
}

/** Both at once: on DuckDB they then share one opening of the file, so that asking costs next to nothing. */
export async function ownAndAttached<T>(
  own: Promise<T>,
  { attached }: SpanningCall,
): Promise<{ own: PromiseSettledResult<T>; stores: readonly AttachedStore[] }> {
  const [ours, stores] = await Promise.allSettled([own, attached()]);
  if (ours.status === "rejected" && !isUnknownName(ours.reason)) throw ours.reason;
  return { own: ours, stores: valueOf(stores) };
}

function valueOf<T>(settled: PromiseSettledResult<T>): T {
  if (settled.status === "rejected") throw settled.reason;
  return settled.value;
}

/** Run 12 of one store has nothing to do with run 12 of another. */
export const isAtOwnRun = ({ knownAt }: Fields): boolean => typeof knownAt === "string" && /^\d+$/.test(knownAt);

const warningsOf = (result: unknown): string[] => (result as { warnings?: string[] }).warnings ?? [];

export function withWarnings<Result extends object>(result: Result, warnings: readonly string[]): Result {
  return warnings.length === 0 ? result : { ...result, warnings: [...new Set([...warningsOf(result), ...warnings])] };
}

/** One list, ours first and then each store's, paged as a whole. */
export async function spanList(call: SpanningCall): Promise<Fields> {
  const { operation, input, context, rule, only } = call;
  if (only) return runIn(only, call);
  const { own, stores } = await ownAndAttached(operation.run(input, context), call);
  if (stores.length === 0) return valueOf(own);
  if (isAtOwnRun(input)) {
    return withWarnings(valueOf(own), [
      `Attached stores are left out: a run's id means nothing there. Give "knownAt" a time.`,
    ]);
  }
  const { offset = 0, limit } = input as { offset?: number; limit?: number };
  const fromStart = limit === undefined ? input : { ...input, offset: 0, limit: offset + limit };
  const { answers, warnings } = await askEach(stores, (store) => runIn(store, call, fromStart));
  if (answers.length === 0) return withWarnings(valueOf(own), warnings);

  const field = rule.items ?? "";
  const ours = own.status === "fulfilled" ? own.value : { [field]: [], total: 0 };
  const theirs = answers.flatMap(({ result }) => result[field] as unknown[]);
  if (limit === undefined) return withWarnings({ [field]: [...(ours[field] as unknown[]), ...theirs] }, warnings);
  const ownItems = ours[field] as unknown[];
  const [rest] = paginate(theirs, { offset: Math.max(0, offset - Number(ours.total)), limit: limit - ownItems.length });
  const total = answers.reduce((sum, { result }) => sum + Number(result.total), Number(ours.total));
  const page = { total, ...(offset + limit < total && { nextOffset: offset + limit }) };
  return withWarnings({ [field]: [...ownItems, ...rest], ...page }, warnings);
}

/** A name that our store lacks is shown from the one attached store that has it. */
export async function spanShow(call: SpanningCall): Promise<Fields> {
  const { operation, input, context, only } = call;
  if (only) return runIn(only, call);
  try {
    return await operation.run(input, context);
  } catch (error) {
    if (!isUnknownName(error) || isAtOwnRun(input)) throw error;
    return (await findElsewhere(call, await call.attached(), error)).result;
  }
}

/** @param missing - How our own store failed to find it. */
export async function findElsewhere(
  call: SpanningCall,
  stores: readonly AttachedStore[],
  missing: unknown,
): Promise<{ store: string; result: Fields }> {
  const { answers, warnings } = await askEach(stores, (store) => runIn(store, call));
  const [found, another] = answers;
  if (found && !another) return found;
  if (found) {
    const names = answers.map(({ store }) => `${store}:${String(call.input.name)}`);
    throw new AlmanacError(
      "AMBIGUOUS_NAME",
      `"${String(call.input.name)}" can mean ${quoteList(names, "or")}. Write one of those.`,
    );
  }
  const { code, message, details } = toAlmanacError(missing);
  throw new AlmanacError(code, [message, ...warnings].join("\n"), details);
}

/** Search is given every store's entries, so that word weights and scores are those of one catalog. */
export function spanSearch({ operation, input, context, only, attached }: SpanningCall): Promise<Fields> {
  const otherIndexes: SearchContext["otherIndexes"] = async (indexOf) => {
    const stores = await attached();
    const { answers, warnings } = await askEach(stores, (store) => store.within(context, indexOf));
    const names = stores.map(({ name }) => name);
    const { store, name } = splitStore(typeof input.query === "string" ? input.query : "", names);
    return { indexes: answers, warnings, only: only?.name ?? store, query: name.trim() || "*" };
  };
  return operation.run(input, Object.assign(context, { otherIndexes }));
}

/** The agent reads only through `invoke`, so it spans already. This tells its caller of the stores that it missed. */
export async function spanAgent({ operation, input, context }: SpanningCall): Promise<Fields> {
  const missed: string[] = [];
  const { invoke } = context;
  const listening: Invoke = async (...call) => {
    const result = await invoke(...call);
    missed.push(...warningsOf(result).filter((warning) => warning.startsWith(LEFT_OUT)));
    return result;
  };
  return withWarnings(await operation.run(input, Object.assign(context, { invoke: listening })), missed);
}
