import type { Tool } from "@modelcontextprotocol/server";
import { type Access, permits } from "../kernel/access.ts";
import { describeOperation } from "../kernel/describe.ts";
import type { Operation } from "../kernel/operation.ts";
import { toInputSchema } from "../kernel/portable-schema.ts";

/** The operations that can be called, by tool name: `feature.get` is `feature_get`. */
export function operationsByTool(operations: readonly Operation[]): ReadonlyMap<string, Operation> {
  const served = operations.filter(({ terminalOnly }) => !terminalOnly);
  return new Map(served.map((operation) => [operation.name.replaceAll(".", "_"), operation]));
}

/** The tools of which some call is allowed at `access`. Previews of removals are not worth their room below admin. */
export function listTools(byTool: ReadonlyMap<string, Operation>, access: Access): Tool[] {
  return [...byTool]
    .filter(
      ([, operation]) => permits(access, operation.effect) || (operation.effectOf && operation.effect !== "admin"),
    )
    .map(([name, operation]) => {
      const readOnlyHint = operation.effect === "read" || access === "read";
      return {
        name,
        description: describeTool(operation, access),
        inputSchema: toInputSchema(describeOperation(operation).input),
        // Even a plain write can replace a table or a file when asked to.
        annotations: { readOnlyHint, ...(!readOnlyHint && { destructiveHint: true }), openWorldHint: false },
      };
    });
}

function describeTool(operation: Operation, access: Access): string {
  const allowed = (input: unknown): boolean =>
    permits(access, operation.effectOf?.(operation.input.parse(input)) ?? operation.effect);
  const example = operation.examples.find((input) => Object.keys(input).length > 0 && allowed(input));
  return [
    `${operation.summary}.`,
    operation.description,
    !permits(access, operation.effect) && `Here it only previews: the rest needs --access ${operation.effect}.`,
    example && `Example: ${JSON.stringify(example)}`,
  ]
    .filter(Boolean)
    .join(" ");
}
