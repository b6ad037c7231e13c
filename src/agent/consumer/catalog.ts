import { call, type InputOf, type Invoke, type Operation, type OutputOf } from "../../kernel/operation.ts";

/** The agent's only way to the store: an operation, called in the domain of the question. */
export type Catalog = <Op extends Operation>(operation: Op, input: InputOf<Op>) => Promise<OutputOf<Op>>;

export function catalogOf(invoke: Invoke, domain: string | undefined): Catalog {
  return (operation, input) => call(invoke, operation, { ...input, domain });
}
