import { type CallToolResult, ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { z } from "zod";
import { objectKinds } from "../kernel/entry-kinds.ts";
import { AlmanacError, required, toAlmanacError } from "../kernel/errors.ts";
import type { CallOptions, Invoke } from "../kernel/operation.ts";
import { toolNameOf } from "../kernel/operation.ts";
import { withoutNulls } from "../kernel/portable-schema.ts";
import { didYouMean } from "../kernel/text.ts";
import { validate } from "../kernel/validate.ts";
import { type Audience, adviceOn } from "./advice.ts";
import type { Calls } from "./calls.ts";
import { CALL, FIND, operationOf, routingTools, SHOW } from "./core-tools.ts";
import { type Fields, failureReply, type OperationCall, plainReply, storeReply } from "./reply.ts";
import { type Toolbox } from "./toolbox.ts";

export interface ToolContext extends Audience {
  readonly invoke: Invoke;
  readonly calls: Calls;
}

export interface ToolRequest extends Pick<CallOptions, "signal" | "onProgress"> {
  readonly name: string;
  readonly given: Fields;
  /** The reply to a call that goes on as this job. */
  readonly handOver: (job: string) => Promise<CallToolResult>;
}

const ShowInput = z.looseObject({ kind: z.enum(objectKinds) });
const FindInput = z.strictObject({ query: z.string().default("") });
const CallInput = z.strictObject({
  operation: z.string().max(200),
  input: z.preprocess(fromJsonText, z.record(z.string(), z.unknown(), "expected an object of fields")).default({}),
});

/** A tool that is not listed can be called too: it is `invoke` that holds the access level, not the list. */
export async function callTool(context: ToolContext, request: ToolRequest): Promise<CallToolResult> {
  const { toolbox, access, invoke, calls } = context;
  const { name, signal, onProgress } = request;
  if (!Object.hasOwn(routingTools, name) && !toolbox.named(name)) throw unknownTool(name, toolbox);
  const asAssistant: Invoke = (operation, input, options) =>
    invoke(operation, input, { ...options, byAssistant: true });
  let call: OperationCall | undefined;
  try {
    const given = withoutNulls(request.given);
    if (name === FIND) {
      const { query } = validate(FindInput, given, `Invalid input for ${FIND}`);
      return plainReply((await import("./find.ts")).findOperations(toolbox, query, access));
    }
    call = route(toolbox, name, given);
    const outcome = await calls.make(asAssistant, call, { signal, onProgress });
    return "answer" in outcome ? storeReply(outcome.answer) : await request.handOver(outcome.running);
  } catch (thrown) {
    const error = toAlmanacError(thrown);
    return failureReply(error, adviceOn(error, call?.operation, context));
  }
}

function route(toolbox: Toolbox, tool: string, given: Fields): OperationCall {
  if (tool === SHOW) {
    const { kind, ...input } = validate(ShowInput, given, `Invalid input for ${SHOW}`);
    const shows = operationOf(kind, "show");
    return { operation: required(toolbox.named(shows), shows), input };
  }
  const { operation: name, input } =
    tool === CALL ? validate(CallInput, given, `Invalid input for ${CALL}`) : { operation: tool, input: given };
  const operation = toolbox.named(name);
  if (operation) return { operation, input: withoutNulls(input) };
  const names = toolbox.operations.map((known) => known.name);
  throw new AlmanacError(
    "UNKNOWN_OPERATION",
    `There is no operation "${name}" here.${didYouMean(name, names)} Look for one with ${FIND}.`,
  );
}

function unknownTool(name: string, toolbox: Toolbox): ProtocolError {
  const hint = didYouMean(name, [...toolbox.operations.map(toolNameOf), ...Object.keys(routingTools)]);
  return new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool "${name.slice(0, 128)}".${hint}`);
}

/** Some send an object that has no declared fields as its JSON text. */
function fromJsonText(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}
