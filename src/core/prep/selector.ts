import { Script } from "node:vm";
import { memoized } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { fold } from "../../kernel/text.ts";
import { isNumeric } from "../engines/dialect.ts";
import type { PipelineColumn } from "./pipeline.ts";
import type { Filter, Step } from "./steps.ts";

const PATTERN_TIMEOUT_MS = 2000;

export const isList = (columns: Step["columns"]): columns is readonly string[] => Array.isArray(columns);

/** A pattern can backtrack for hours, and only a script can be stopped. */
function matcher(pattern: string): (name: string) => boolean {
  const test = memoized((name: string) => RegExp(pattern, "i").test(name));
  if (!/[*+?{|]/.test(pattern)) return test;
  const script = new Script("test(name)");
  const context = { test, name: "" };
  return (name) => {
    try {
      return script.runInNewContext(Object.assign(context, { name }), { timeout: PATTERN_TIMEOUT_MS }) === true;
    } catch {
      throw new AlmanacError("LIMIT_EXCEEDED", `The pattern ${pattern} takes too long on "${name}". Simplify it.`);
    }
  };
}

/** Whether a selector takes a column. Letter case never matters. */
export function selects(columns: Step["columns"]): (column: PipelineColumn) => boolean {
  if (isList(columns)) {
    const listed = new Set(columns.map(fold));
    return ({ name }) => listed.has(fold(name));
  }
  const { prefix = "", suffix = "", pattern = "", types, excludeTypes, exclude = [] } = columns;
  const [isExcluded, matches] = [selects(exclude), matcher(pattern)];
  const isOf = (wanted: Filter["types"], { kind }: PipelineColumn): boolean | undefined =>
    wanted?.some((type) => type === kind || (type === "numeric" && isNumeric(kind)));
  return (column) =>
    fold(column.name).startsWith(fold(prefix)) &&
    fold(column.name).endsWith(fold(suffix)) &&
    isOf(types, column) !== false &&
    isOf(excludeTypes, column) !== true &&
    !isExcluded(column) &&
    matches(column.name);
}
