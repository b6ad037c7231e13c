import { AlmanacError } from "../../kernel/errors.ts";
import { quoteList, sameName, shellWord } from "../../kernel/text.ts";
import { parseDuration } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { findColumn } from "../catalog/names.ts";
import type { Column, Session } from "../engines/engine.ts";
import { publishedRuns } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { SOURCE } from "../sources/source.ts";
import type { Reads } from "../sql/binder.ts";
import { closesAbsent, type Process, type ProcessSettings, settingsOf } from "./process.ts";
import { scheduleOf } from "./schedule.ts";

function invalid(message: string): AlmanacError {
  return new AlmanacError("INVALID_DEFINITION", message);
}

/** Checks a definition's settings against its SQL, and gives them as they are stored. */
export function checkSettings(
  db: Session,
  definitions: Definitions,
  fields: ProcessSettings & { readonly entity: readonly string[] },
  columns: readonly Column[],
  reads: Reads,
): ProcessSettings {
  scheduleOf(fields);
  const ttl = parseDuration(fields.ttl ?? "1 day");
  if (ttl.months === 0 && ttl.micros === 0n)
    throw invalid(`"ttl" must be longer than zero. Leave it out for values that never expire.`);
  if (reads.segments.size > 1) {
    const names = quoteList([...reads.segments].map((segments) => definitions.label(segments)));
    throw invalid(
      `The SQL reads the segments ${names}, but a process is computed in one set. Define one set with the columns of both.`,
    );
  }
  const waitFor = fields.waitFor?.map((name) => {
    const source = definitions.find(SOURCE, name);
    if (source.spec.time && reads.sources.has(source)) return `${source.domain}.${source.name}`;
    throw invalid(`"waitFor" names "${name}", which is not a source with a time column that the SQL reads. Remove it.`);
  });
  const absent = fields.absent === "keep" ? fields.absent : undefined;
  const given = {
    ...fields,
    waitFor,
    absent,
    allowEmpty: fields.allowEmpty || undefined,
    validTime: timeColumn(db, fields, columns),
  };
  return settingsOf({ spec: given });
}

function timeColumn(
  { dialect }: Session,
  { validTime, absent, entity }: ProcessSettings & { readonly entity: readonly string[] },
  columns: readonly Column[],
): string | undefined {
  if (validTime === undefined) return undefined;
  const { name, type } = findColumn(columns, validTime, "the SQL's result", `Select it, or correct "validTime".`);
  if (!["date", "timestamp"].includes(dialect.kindOf(type)))
    throw invalid(`"validTime" is "${name}", which is ${type}. Cast it to a timestamp.`);
  if (entity.some((key) => sameName(key, name)))
    throw invalid(`"${name}" cannot be both a key and "validTime". Take it out of "entity".`);
  if (absent === "close")
    throw invalid(`With "validTime", absence closes nothing. Leave "absent" out; "ttl" makes values expire.`);
  return name;
}

/** Runs made under one set of rules cannot be combined with runs made under another. */
export async function checkRulesKept(
  db: Session,
  definitions: Definitions,
  current: Process,
  next: Process,
): Promise<void> {
  const rules = (process: Process): string =>
    [closesAbsent(process), process.spec.validTime === undefined, process.spec.segments].join();
  if (rules(current) === rules(next)) return;
  if (new Timeline(current, await publishedRuns(db, [current.id])).live.length === 0) return;
  const name = definitions.label(current);
  throw new AlmanacError(
    "RULES_CHANGED",
    `"${name}" has runs, so its segments, "absent" and whether it has "validTime" cannot change. Define a process with a new name, or first take its runs back (they stay readable with knownAt): almanac run undo --process ${shellWord(name)}`,
  );
}
