import { memoized } from "../../kernel/collections.ts";
import { hasCode } from "../../kernel/errors.ts";
import type { InputOf, Invoke, Operation, OutputOf } from "../../kernel/operation.ts";

/** The agent's only way to read the store: an operation, called in the domain of the question. */
export type Catalog = <Op extends Operation>(operation: Op, input: InputOf<Op>) => Promise<OutputOf<Op>>;

/** For one question, in which each call is made once. */
export function catalogOf(invoke: Invoke, domain: string | undefined): Catalog {
  const once = memoized(
    ([name, input]: [string, unknown]) => invoke(name, input),
    (call) => JSON.stringify(call),
  );
  return (operation, input) => {
    const inDomain = domain !== undefined && "domain" in operation.input.shape ? { domain, ...input } : input;
    return once([operation.name, inDomain]) as Promise<OutputOf<typeof operation>>;
  };
}

/** `undefined` in place of the failure for a name that fits no one thing. */
export async function ifKnown<Result>(result: Promise<Result>): Promise<Result | undefined> {
  try {
    return await result;
  } catch (error) {
    if (hasCode(error, "NOT_FOUND", "UNKNOWN_COLUMN", "AMBIGUOUS_NAME")) return undefined;
    throw error;
  }
}
