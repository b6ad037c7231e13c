import type { CallContext } from "../../kernel/operation.ts";

/** The context for all that a model will see. The message of a failed run quotes rows, so only its code stays. */
export function forModel(context: CallContext): CallContext {
  if (context.settings.modelRows === "on") return context;
  const withoutMessage = (_key: string, value: unknown): unknown =>
    typeof value === "object" && value !== null && "errorCode" in value ? { ...value, error: undefined } : value;
  return {
    ...context,
    invoke: async (...call) => JSON.parse(JSON.stringify(await context.invoke(...call), withoutMessage)) as unknown,
  };
}
