import { isMap, isNode, isScalar, LineCounter, parseDocument, visit, type YAMLError } from "yaml";
import type { JsonSchema } from "../../kernel/describe.ts";
import { itemNamed } from "../../kernel/record.ts";
import type { FileParts } from "./front-matter.ts";
import { invalidAt } from "./place.ts";

export interface Header {
  /** Fields that were left empty are not here. */
  readonly fields: Readonly<Record<string, unknown>>;
  /** The line of a field, or the header's first when it has no such field. */
  readonly lineOf: (field: string | undefined) => number;
}

const NEXT_STEPS: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "Indent with spaces.",
  DUPLICATE_KEY: "Keep one of the two.",
};
const USUAL_NEXT_STEP = `Write "field: value" on each line, and put quotes around text that holds ": " or starts with a symbol.`;

export function parseHeader(file: string, { header, headerLine }: FileParts): Header {
  const lineCounter = new LineCounter();
  const document = parseDocument(header, { lineCounter, prettyErrors: false, stringKeys: true });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const invalid = (offset: number, problem: string, nextStep = USUAL_NEXT_STEP): Error =>
    invalidAt({ file, line: lineAt(offset) }, `The header is not valid YAML: ${problem}. ${nextStep}`);
  for (const { pos, message, code } of [...document.errors, ...document.warnings]) {
    throw invalid(pos[0], message, NEXT_STEPS[code]);
  }
  const { contents } = document;
  if (contents && !isMap(contents)) throw invalid(contents.range[0], "It holds no fields");

  visit(document, {
    // A pipeline's options are numbers in earnest, however they are written.
    Pair: (_key, { key }, path) =>
      path.length === 2 && isScalar(key) && key.value === "steps" ? visit.SKIP : undefined,
    Scalar(_key, node) {
      // As numbers, 007, 1.50 and 9007199254740993 would each lose digits.
      if (node.value !== null && typeof node.value !== "string" && JSON.stringify(node.value) !== node.source) {
        node.value = node.source;
      }
      if (Number.isInteger(node.value) && !Number.isSafeInteger(node.value)) node.value = node.source;
    },
  });
  visit(document, {
    Alias(_key, node, path) {
      const [anchored, offset] = [node.resolve(document), node.range?.[0] ?? 0];
      if (!anchored) throw invalid(offset, `Nothing has the anchor "${node.source}"`);
      if (path.includes(anchored)) throw invalid(offset, `"${node.source}" holds itself`, "Write the value out.");
    },
  });
  let fields: [string, unknown][];
  try {
    fields = Object.entries((document.toJS() ?? {}) as Record<string, unknown>);
  } catch (error) {
    if (!(error instanceof ReferenceError)) throw error;
    throw invalid(contents?.range[0] ?? 0, "Its aliases repeat too much", "Write the values out.");
  }
  return {
    fields: Object.fromEntries(fields.filter(([, value]) => value !== null)),
    lineOf(field) {
      const key = contents?.items.find((item) => isScalar(item.key) && item.key.value === field)?.key;
      return isNode(key) ? lineAt(key.range[0]) : headerLine;
    },
  };
}

const BOOLEANS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

/** Reads a value as its field's type where the meaning is plain. What does not fit is left for validation to name. */
export function asTyped(value: unknown, schema: unknown): unknown {
  if (value === null || typeof schema !== "object") return value;
  const { type, items, properties, additionalProperties } = schema as JsonSchema;
  if (Array.isArray(value)) return value.map((item) => asTyped(item, items));
  if (typeof value === "object") {
    const typed = ([name, item]: [string, unknown]): unknown[] => [
      name,
      asTyped(item, itemNamed(properties, name) ?? additionalProperties),
    ];
    return Object.fromEntries(Object.entries(value).map(typed));
  }
  const text = String(value as string | number | boolean);
  if (type === "array") return text.split(",").map((item) => asTyped(item.trim(), items));
  if (type === "boolean") return BOOLEANS.get(text.toLowerCase()) ?? value;
  return type === "string" ? text : value;
}
