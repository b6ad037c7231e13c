import { AlmanacError } from "../../kernel/errors.ts";
import { quoteList, sameName, shellWord } from "../../kernel/text.ts";
import { formatInstant, parseDuration } from "../../kernel/time.ts";
import { parseInZone, zoneOf } from "../../kernel/zones.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { findColumn } from "../catalog/names.ts";
import type { Column, Session } from "../engines/engine.ts";
import { publishedRuns } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { SOURCE } from "../sources/source.ts";
import { type Reads, refusePrevious } from "../sql/binder.ts";
import { checkCadence, Increments } from "./increments.ts";
import { closesAbsent, type Process, type ProcessSettings, settingsOf } from "./process.ts";
import { scheduleOf } from "./schedule.ts";
import { lookbackOf, normalLookback, UNBOUNDED } from "./viewpoint.ts";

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
  if (fields.incremental) checkCadence(fields);
  else if (reads.usesPrevious) refusePrevious();
  const absent = fields.absent === "keep" ? fields.absent : undefined;
  const keys = columns.filter(({ name }) => fields.entity.some((key) => sameName(key, name)));
  const given = {
    ...fields,
    ...lookbacksOf(definitions, fields, reads),
    incremental: fields.incremental || undefined,
    waitFor,
    absent,
    notBefore: fields.notBefore && formatInstant(parseInZone(fields.notBefore, zoneOf(fields.timeZone))),
    allowEmpty: fields.allowEmpty || undefined,
    primaryIndex: fields.primaryIndex?.map(
      (name) => findColumn(keys, name, "the entity", `Correct "primaryIndex".`).name,
    ),
    validTime: timeColumn(db, fields, columns),
  };
  return settingsOf({ spec: given });
}

function lookbacksOf(
  definitions: Definitions,
  fields: ProcessSettings,
  { sources, tables }: Reads,
): Pick<ProcessSettings, "lookback" | "lookbacks"> {
  const own = Object.entries(fields.lookbacks ?? {}).map(([name, text]) => {
    const source = definitions.find(SOURCE, name);
    const isInner = tables.some((input) => input.source === source && !input.outermost);
    const isOuter = tables.some((input) => input.source === source && input.outermost);
    if (source.spec.time && sources.has(source) && (isOuter || !isInner))
      return [`${source.domain}.${source.name}`, normalLookback(text)] as const;
    throw invalid(
      `"lookbacks" names "${name}", which is not a source with a time column that the SQL reads. Remove it.`,
    );
  });
  const text = fields.lookback === undefined ? undefined : normalLookback(fields.lookback);
  const given = {
    lookback: text === UNBOUNDED && !fields.incremental ? undefined : text,
    lookbacks: own.length === 0 ? undefined : Object.fromEntries(own.toSorted(([a], [b]) => (a < b ? -1 : 1))),
  };
  for (const { source, time, outermost } of fields.incremental ? [] : tables) {
    const lookback = source && outermost && lookbackOf(given, `${source.domain}.${source.name}`);
    if (!source || !time || time.inclusive || !lookback || lookback.months > 0 || lookback.micros > 0n) continue;
    throw invalid(
      `With a lookback of zero, no run would see a row of "${definitions.label(source)}". To read the rows since $previous, define the process with "incremental" and "every".`,
    );
  }
  return given;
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
  const cadence = ({ spec }: Process): string =>
    spec.incremental ? [spec.every, spec.start, spec.timeZone].join() : "";
  if (rules(current) === rules(next) && cadence(current) === cadence(next)) return;
  const { live } = new Timeline(current, await publishedRuns(db, [current.id]));
  if (live.length === 0) return;
  const windows = ({ spec }: Process): string => {
    const increments = spec.incremental ? new Increments(spec) : undefined;
    return increments ? live.map(({ at }) => `${increments.before(at)} ${increments.atOrBefore(at)}`).join() : "";
  };
  if (rules(current) === rules(next) && windows(current) === windows(next)) return;
  const fixed =
    rules(current) === rules(next)
      ? `whether it is "incremental", and the windows that its cadence then gives them,`
      : `its segments, "absent" and whether it has "validTime"`;
  const name = definitions.label(current);
  throw new AlmanacError(
    "RULES_CHANGED",
    `"${name}" has runs, so ${fixed} cannot change. Define a process with a new name, or first take its runs back (they stay readable with knownAt): almanac run undo --process ${shellWord(name)}`,
  );
}
