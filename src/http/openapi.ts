import { describeOperation, type JsonSchema } from "../kernel/describe.ts";
import { errorCodes } from "../kernel/errors.ts";
import type { Operation } from "../kernel/operation.ts";
import { packageVersion } from "../kernel/package-info.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { EVENTS_TYPE, JSON_TYPE } from "./exchange.ts";
import { DOWNLOAD_TYPES, FORM_TYPE, givesRows, takesSpine, UPLOAD_TYPES } from "./files/formats.ts";
import { REPORT_HEADER, REPORT_KEY } from "./files/send.ts";

const SCHEMAS = "#/components/schemas/";
const FILE = { type: "string", format: "binary" };

function filesOf(types: Iterable<string>): object {
  return Object.fromEntries([...types].map((type) => [type, { schema: FILE }]));
}

const Failure: JsonSchema = {
  type: "object",
  required: ["error"],
  properties: {
    error: {
      type: "object",
      required: ["code", "message", "details"],
      properties: {
        code: { type: "string", description: "Stable, unlike the message", examples: Object.keys(errorCodes) },
        message: { type: "string" },
        details: { type: "object" },
      },
    },
  },
};

const uploadParameters = Object.entries({
  input: "With a file as the body: the other inputs, as a JSON object",
  spine: "With a file as the body: its name, whose extension tells the format",
}).map(([name, description]) => ({ name, in: "query", description, schema: { type: "string" } }));

const printSql = {
  name: "printSql",
  in: "query",
  description: "Change nothing, and answer with { sql, statements, complete, stopped } in place of the result",
  schema: { type: "boolean", enum: [true] },
};

const reportHeader = {
  description: `With a file: the row count and warnings, as JSON. A Parquet file's metadata "${REPORT_KEY}" has the whole result.`,
  schema: { type: "string" },
};

/** `dataset.join` is `datasetJoin`: client generators make identifiers of it. */
function identifierOf(name: string): string {
  return name.replaceAll(/\W(\w)/g, (_whole, letter: string) => letter.toUpperCase());
}

/** A schema's own definitions become components beside it, since a `$ref` now starts from the document's root. */
function asComponents(name: string, schema: JsonSchema): [string, unknown][] {
  const moved = JSON.stringify(schema)
    .replaceAll('"$ref":"#/$defs/', `"$ref":"${SCHEMAS}${name}_`)
    .replaceAll('"$ref":"#"', `"$ref":"${SCHEMAS}${name}"`);
  const { $schema: _dialect, $defs = {}, ...rest } = JSON.parse(moved) as JsonSchema;
  return [[name, rest], ...Object.entries($defs).map(([key, inner]): [string, unknown] => [`${name}_${key}`, inner])];
}

function entryOf(operation: Operation): { path: [string, object]; schemas: [string, unknown][] } {
  const { name, summary, description, effect, positional, examples, input, output } = describeOperation(operation);
  const operationId = identifierOf(name);
  const title = operationId.replace(/^./, (letter) => letter.toUpperCase());
  const samples = Object.fromEntries(examples.map((value, index) => [`example${index + 1}`, { value }]));
  const parameters = [...(takesSpine(operation) ? uploadParameters : []), ...(effect === "read" ? [] : [printSql])];
  const result = { $ref: `${SCHEMAS}${title}Output` };
  const form = { type: "object", required: ["report", "rows"], properties: { report: result, rows: FILE } };
  const post = {
    operationId,
    summary,
    description,
    tags: name.split(".").slice(0, 1),
    "x-almanac-effect": effect,
    "x-almanac-positional": positional,
    ...(parameters.length > 0 && { parameters }),
    requestBody: {
      required: true,
      content: {
        [JSON_TYPE]: { schema: { $ref: `${SCHEMAS}${title}Input` }, examples: samples },
        ...(takesSpine(operation) && filesOf(UPLOAD_TYPES.keys())),
      },
    },
    responses: {
      200: {
        description: "The result",
        ...(givesRows(operation) && { headers: { [REPORT_HEADER]: reportHeader } }),
        content: {
          [JSON_TYPE]: { schema: result },
          [EVENTS_TYPE]: { schema: { type: "string", description: "job and progress events, then result or error" } },
          ...(givesRows(operation) && { ...filesOf(DOWNLOAD_TYPES.keys()), [FORM_TYPE]: { schema: form } }),
        },
      },
      default: { $ref: "#/components/responses/Failure" },
    },
  };
  return {
    path: [`/api/${name}`, { post }],
    schemas: [...asComponents(`${title}Input`, input), ...asComponents(`${title}Output`, output)],
  };
}

export function openApiDocument(operations: readonly Operation[], { publicUrl, token, jwtIssuer }: Settings): object {
  const entries = operations.map(entryOf);
  return {
    openapi: "3.1.0",
    info: { title: "Almanac", summary: "A temporal feature store", version: packageVersion },
    servers: [{ url: publicUrl?.replace(/\/$/, "") ?? "/" }],
    security: (token ?? jwtIssuer) === undefined ? [] : [{ bearer: [] }],
    paths: Object.fromEntries(entries.map(({ path }) => path)),
    components: {
      schemas: { Failure, ...Object.fromEntries(entries.flatMap(({ schemas }) => schemas)) },
      responses: {
        Failure: { description: "A failure", content: { [JSON_TYPE]: { schema: { $ref: `${SCHEMAS}Failure` } } } },
      },
      securitySchemes: { bearer: { type: "http", scheme: "bearer" } },
    },
  };
}
