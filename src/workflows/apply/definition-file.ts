import { readFile } from "node:fs/promises";
import { dirname, parse, relative } from "node:path";
import { z } from "zod";
import { spineFiles } from "../../core/datasets/spine.ts";
import { originFiles } from "../../core/lists/origin.ts";
import { PIPELINE } from "../../core/prep/pipeline.ts";
import { memoized } from "../../kernel/collections.ts";
import { AlmanacError, toAlmanacError } from "../../kernel/errors.ts";
import { absolutePath } from "../../kernel/paths.ts";
import { quoteList, sameName } from "../../kernel/text.ts";
import { validate } from "../../kernel/validate.ts";
import type { Reach } from "../ingestion/origins/request.ts";
import { splitFile } from "./front-matter.ts";
import { asTyped, type Header, parseHeader } from "./header.ts";
import { type CommonFields, DEFAULT_KIND, type FileKind, fileKinds } from "./kinds.ts";
import { inFile, invalidAt, placed } from "./place.ts";

export interface DefinitionFile {
  /** The path, as it is shown. */
  readonly file: string;
  readonly text: string;
  readonly kind: FileKind;
  /** Valid for the kind. `sql` starts with an empty line for each of the header's. */
  readonly input: CommonFields & Record<string, unknown>;
  /** What the header's `file` names, seen from this file's folder. */
  readonly dataFiles: readonly string[];
}

/** A pipeline has no SQL, so its file is all header. Other YAML and JSON in the folder is not ours. */
const PIPELINE_FILE = /\.prep\.(ya?ml|json)$/i;

const schemaOf = memoized(({ input }: FileKind) => z.toJSONSchema(input, { io: "input" }));

/** Every definition's file in a folder and its sub-folders, in order of path. */
export async function readDefinitionFiles(dir: string, { paths, settings }: Reach): Promise<DefinitionFile[]> {
  const files: DefinitionFile[] = [];
  for (const path of await paths.expand([dir], "**/*.{sql,prep.yaml,prep.yml,prep.json}")) {
    const below = relative(paths.cwd, path);
    const file = below.startsWith("..") ? path : below;
    const parsed = parseDefinition(file, decode(file, await readFile(path)));
    const named = parsed.input.file && absolutePath(dirname(path), parsed.input.file);
    const reach = { paths: paths.from(dirname(path)), settings };
    const resolved = await inFile(parsed, async () => parsed.kind.resolve?.(parsed.input, reach));
    const rows = parsed.kind.rows?.(parsed.input);
    files.push({
      ...parsed,
      input: { ...parsed.input, ...resolved },
      dataFiles: await inFile(parsed, () =>
        rows === undefined ? originFiles({ file: named }, paths) : spineFiles(rows, {}, reach.paths),
      ),
    });
  }
  return files;
}

function decode(file: string, bytes: Uint8Array): string {
  try {
    // A checkout with other line ends must not make a new version of every definition.
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replaceAll(/\r\n?/g, "\n");
  } catch {
    throw placed(new AlmanacError("INVALID_FILE", "The file is not UTF-8 text. Save it as UTF-8."), { file });
  }
}

function parseDefinition(file: string, text: string): Omit<DefinitionFile, "dataFiles"> {
  const isPipeline = PIPELINE_FILE.test(file);
  const parts = isPipeline ? { header: text, headerLine: 1, body: undefined } : splitFile(file, text);
  const header = parseHeader(file, parts);
  const kind = kindOf(file, header, isPipeline ? PIPELINE.name : DEFAULT_KIND);
  const { kind: _kind, ...fields } = header.fields;
  if ("sql" in fields) {
    throw invalidAt({ file, line: header.lineOf("sql") }, `The SQL goes below the header. Move it there.`);
  }
  if (parts.body !== undefined && !("sql" in kind.input.shape)) {
    const line = parts.body.slice(0, parts.body.search(/\S/)).split("\n").length;
    throw invalidAt({ file, line }, `A ${kind.name} has no SQL: its header says all. Remove this, or correct "kind".`);
  }
  // One statement is a list of one: its commas are the SQL's own.
  const setup = typeof fields.setup === "string" && { setup: [fields.setup] };
  const given = {
    name: parse(file.replace(PIPELINE_FILE, ".prep")).name,
    ...fields,
    ...setup,
    ...(parts.body !== undefined && { sql: parts.body }),
  };
  try {
    const typed = asTyped(given, schemaOf(kind));
    const input = validate(kind.input, typed, `Invalid header for a ${kind.name}`);
    return { file, text, kind, input: input as DefinitionFile["input"] };
  } catch (thrown) {
    const error = toAlmanacError(thrown);
    const [faulty] = (error.details.fields ?? []) as string[];
    const unknown = Object.keys(fields).find((field) => !(field in kind.input.shape));
    throw placed(error, { file, line: header.lineOf(unknown ?? faulty?.split(".")[0]) });
  }
}

function kindOf(file: string, { fields, lineOf }: Header, usual: string): FileKind {
  const { kind: written = usual } = fields;
  const kind = fileKinds.find(({ name }) => typeof written === "string" && sameName(name, written));
  if (kind) return kind;
  const names = fileKinds.map(({ name }) => name);
  throw invalidAt(
    { file, line: lineOf("kind") },
    `There is no kind ${JSON.stringify(written)}. Write ${quoteList(names, "or")}.`,
  );
}
