import { z } from "zod";
import type { Operation } from "./operation.ts";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** An operation as plain JSON: all that help, tool lists and the reference need. */
export interface OperationDescription
  extends Pick<Operation, "name" | "summary" | "description" | "effect" | "job" | "positional" | "bulk" | "examples"> {
  readonly input: JsonSchema;
  readonly output: JsonSchema;
}

export function describeOperation(operation: Operation): OperationDescription {
  const { name, summary, description, effect, job, positional, bulk, examples } = operation;
  const input = z.toJSONSchema(operation.input, { io: "input" });
  return {
    name,
    summary,
    description,
    effect,
    job,
    positional,
    bulk,
    examples,
    input,
    output: z.toJSONSchema(operation.output),
  };
}
