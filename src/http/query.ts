import { describeOperation } from "../kernel/describe.ts";
import { AlmanacError } from "../kernel/errors.ts";
import { isObject } from "../kernel/json.ts";
import type { Operation } from "../kernel/operation.ts";
import { toInputSchema } from "../kernel/portable-schema.ts";
import { parseJson } from "./body.ts";

export function fieldsOf(input: unknown, subject: string): Record<string, unknown> {
  if (isObject(input)) return { ...input };
  throw new AlmanacError("INVALID_INPUT", `${subject} must be a JSON object.`);
}

/**
 * An operation's input from a query string: `input` holds JSON, and other parameters override its fields.
 * A list is repeated or has commas; what is neither a list nor text is JSON.
 */
export function inputFromQuery(query: string, operation: Operation): Record<string, unknown> {
  const parameters = new URLSearchParams(query);
  const { properties } = toInputSchema(describeOperation(operation).input);
  const valueOf = (name: string): unknown => {
    const type = name === "input" ? "object" : (properties[name]?.type ?? "string");
    const [first = "", ...more] = parameters.getAll(name);
    if (type === "array") return more.length > 0 ? [first, ...more] : first.split(",");
    if (more.length > 0) throw new AlmanacError("INVALID_INPUT", `The query gives "${name}" twice. Give it once.`);
    // Python writes its booleans with a capital.
    return type === "string" ? first : parseJson(type === "boolean" ? first.toLowerCase() : first, `"${name}"`);
  };
  const { input = {}, ...fields } = Object.fromEntries([...parameters.keys()].map((name) => [name, valueOf(name)]));
  return { ...fieldsOf(input, `"input"`), ...fields };
}
