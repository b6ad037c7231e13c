import { mkdir, rm } from "node:fs/promises";
import { join, sep } from "node:path";
import { AlmanacError, toAlmanacError } from "../../kernel/errors.ts";
import type { InvokeOptions, Operation } from "../../kernel/operation.ts";
import { newScratchFolder } from "../../kernel/scratch.ts";
import type { BodyAllowance } from "../allowance.ts";
import { readJson, saveBody, unsupportedBody } from "../body.ts";
import { type Exchange, JSON_TYPE } from "../exchange.ts";
import { HttpError } from "../failure.ts";
import { fieldsOf, inputFromQuery } from "../query.ts";
import { sendResult } from "../result.ts";
import { DOWNLOAD_TYPES, downloadType, givesRows, isUpload, takesSpine, uploadName } from "./formats.ts";
import { type Report, sendRows } from "./send.ts";
import { holdUnpacked } from "./unpacked.ts";

export interface FileCall {
  readonly operation: Operation;
  readonly invoke: (input: unknown, options: InvokeOptions) => Promise<unknown>;
  readonly bodyLimit: BodyAllowance;
  readonly uploadLimit: BodyAllowance;
}

function refuseFields(input: Record<string, unknown>, names: readonly string[], why: string): void {
  const given = names.find((name) => name in input);
  if (given !== undefined) throw new AlmanacError("INVALID_INPUT", `Leave out "${given}": ${why}.`);
}

/** The folder means nothing to the client, and is gone by the time it reads the answer. */
function withoutFolder<Value>(value: Value, folder: string): Value {
  const unplaced = (_key: string, part: unknown): unknown =>
    typeof part === "string" ? part.replaceAll(`${folder}${sep}`, "") : part;
  return JSON.parse(JSON.stringify(value, unplaced)) as Value;
}

/**
 * Answers a call that uploads its spine, asks for its rows as a file, or both. They pass through a private folder, and
 * never through this program's memory.
 */
export async function exchangeFiles(exchange: Exchange, call: FileCall): Promise<void> {
  const { operation } = call;
  const uploads = isUpload(exchange);
  if (uploads && !takesSpine(operation)) throw unsupportedBody(`${operation.name} takes ${JSON_TYPE}, not a file.`);
  const type = downloadType(exchange, operation);
  if (type !== undefined && !givesRows(operation)) {
    throw new HttpError("INVALID_INPUT", `${operation.name} gives no file. Accept ${JSON_TYPE}.`, { status: 406 });
  }
  const input = uploads
    ? inputFromQuery(exchange.query, operation)
    : fieldsOf(await readJson(exchange, call.bodyLimit), "The body");
  refuseFields(input, ["out"], "the rows come back in the answer");
  if (type !== undefined) {
    refuseFields(input, ["into", "limit"], `all the rows come back as a file, unless you accept ${JSON_TYPE}`);
  }
  const name = uploads ? uploadName(exchange, input.spine) : undefined;

  const scratch = await newScratchFolder("request");
  // Apart from the answer, whose name the upload may share.
  const inbox = join(scratch, "upload");
  const invoke = async (more?: object): Promise<Report> => {
    try {
      return withoutFolder((await call.invoke({ ...input, ...more }, { scratch })) as Report, inbox);
    } catch (thrown) {
      const { code, message, details } = withoutFolder(withoutFolder(toAlmanacError(thrown), inbox), scratch);
      throw new AlmanacError(code, message, details, thrown);
    }
  };
  try {
    if (name !== undefined) {
      await mkdir(inbox);
      await saveBody(exchange, call.uploadLimit, join(inbox, name));
      input.spine = join(inbox, name);
      await holdUnpacked(exchange, call.uploadLimit, join(inbox, name));
    }
    if (type === undefined) return await sendResult(exchange, await invoke());
    const out = join(scratch, `rows${DOWNLOAD_TYPES.get(type)}`);
    const report = { ...(await invoke({ out })), out: undefined, receiptFile: undefined };
    await sendRows(exchange, out, type, report);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
