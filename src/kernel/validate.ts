import { z } from "zod";
import { AlmanacError } from "./errors.ts";
import { didYouMean, plural, quoteList } from "./text.ts";

const LONG_LIST = 1000;

/** To collect every fault of a million wrong items takes seconds and gigabytes. */
function hasLongList(value: unknown): boolean {
  return Object.values(value ?? {}).some((field) => Array.isArray(field) && field.length > LONG_LIST);
}

/**
 * @param subject - What the value is, to open the message: `Invalid input for process.run`.
 * @throws {AlmanacError} `INVALID_INPUT`, naming up to five faults.
 */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown, subject: string): z.output<Schema> {
  const options = { reportInput: true, abortEarly: hasLongList(value) };
  const result = schema.safeParse(value, options);
  if (result.success) return result.data;
  const issues = result.error.issues.slice(0, 5);
  const fields = schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
  const oversized = issues.some((issue) => issue.code === "too_big" && issue.origin !== "number");
  throw new AlmanacError(
    oversized ? "LIMIT_EXCEEDED" : "INVALID_INPUT",
    `${subject}: ${issues.map((issue) => explain(issue, fields)).join(" ")}`,
    { fields: issues.map((issue) => issue.path.join(".")) },
  );
}

/** A schema is compiled only once it has been used this often, which a command that makes a few calls never does. */
const COMPILE_AFTER_USES = 20;

/** `validate`, for a schema that may be used many times. */
export function validator<Schema extends z.ZodType>(
  schema: Schema,
  subject: string,
): (value: unknown) => z.output<Schema> {
  let current = schema;
  let uses = 0;
  return (value) => {
    if (++uses === COMPILE_AFTER_USES) current = z.compile(schema);
    return validate(current, value, subject);
  };
}

function explain(issue: z.core.$ZodIssue, fields: readonly string[]): string {
  const path = issue.path.join(".");
  if (issue.code === "unrecognized_keys" && path === "") {
    const hint = didYouMean(issue.keys[0] ?? "", fields) || ` It takes ${quoteList(fields, "and", 30) || "no fields"}.`;
    return `There is no field ${quoteList(issue.keys, "or")}.${hint}`;
  }
  if (issue.input === undefined && path !== "") return `"${path}" is required.`;
  if (issue.code === "too_small" && issue.minimum === 1 && issue.origin !== "number")
    return `"${path}" cannot be empty.`;
  if (issue.code === "too_big" && (issue.origin === "string" || issue.origin === "array")) {
    const [unit, nextStep] = issue.origin === "string" ? ["character", "Shorten it"] : ["item", "Give fewer at a time"];
    return `${path === "" ? "It" : `"${path}"`} has more than ${plural(Number(issue.maximum), unit)}. ${nextStep}.`;
  }
  return `${path === "" ? "" : `"${path}": `}${issue.message.replace(/^Invalid input: /, "").replace(/\.?$/, ".")}`;
}
