import { isDeepStrictEqual } from "node:util";
import { fieldsOf } from "./compile.ts";
import type { Process } from "./process.ts";

/** All that a definition says beside its query. An empty list, an empty map and `false` say nothing. */
function optionsOf(process: Process): Map<string, unknown> {
  const { name: _name, entity: _entity, sql: _sql, view: _view, ...options } = fieldsOf(process);
  const isGiven = (value: unknown): boolean =>
    typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value);
  return new Map(Object.entries(options).filter(([, value]) => isGiven(value)));
}

/** The options that a new version gives another value, and those that it leaves out, with the values that they had. */
export function optionChanges(previous: Process, next: Process): { changed: string[]; lost: string[] } {
  const [before, after] = [optionsOf(previous), optionsOf(next)];
  return {
    changed: [...after].flatMap(([name, value]) => (isDeepStrictEqual(before.get(name), value) ? [] : name)),
    lost: [...before].flatMap(([name, value]) => (after.has(name) ? [] : `${name} ${JSON.stringify(value)}`)),
  };
}
