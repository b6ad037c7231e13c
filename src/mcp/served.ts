import type { Access } from "../kernel/access.ts";
import { describeOperation } from "../kernel/describe.ts";
import type { Operation } from "../kernel/operation.ts";
import { type ObjectSchema, toInputSchema, toOutputSchema } from "../kernel/portable-schema.ts";

/** An operation that a model may call, as plain JSON. */
export interface Served extends Pick<Operation, "name" | "summary" | "description" | "effect" | "positional"> {
  /** Whether some of its calls only read, whatever its effect. */
  readonly previews: boolean;
  readonly input: ObjectSchema;
  readonly output: ObjectSchema;
  readonly examples: readonly { readonly input: Readonly<Record<string, unknown>>; readonly effect: Access }[];
}

export function describeServed(operations: readonly Operation[]): Served[] {
  return operations
    .filter(({ terminalOnly }) => !terminalOnly)
    .map((operation) => {
      const { name, summary, description, effect, positional, input, output } = describeOperation(operation);
      return {
        name,
        summary,
        description,
        effect,
        positional,
        previews: operation.effectOf !== undefined,
        input: toInputSchema(input),
        output: toOutputSchema(output),
        examples: operation.examples.map((example) => ({
          input: example,
          effect: operation.effectOf?.(operation.input.parse(example)) ?? effect,
        })),
      };
    });
}
