import { z } from "zod";
import { memoized } from "../../kernel/collections.ts";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { shortHash } from "../../kernel/hash.ts";
import { byName } from "../../kernel/record.ts";
import { fold, quoteList, sameName } from "../../kernel/text.ts";
import { parseDuration } from "../../kernel/time.ts";
import { type Definitions, isDraft } from "../catalog/definitions.ts";
import { checkDistinctNames, findColumn, type QualifiedName } from "../catalog/names.ts";
import { isNumeric } from "../engines/dialect.ts";
import type { Column, Session } from "../engines/engine.ts";
import { columnName, objectName, type Scalar, scalar, sqlText } from "../schemas.ts";
import { SOURCE } from "../sources/source.ts";
import { type BoundQuery, bindQuery, type Reads, selectAllFrom } from "../sql/binder.ts";
import { compileBindings, shapeBindings } from "../sql/bindings.ts";
import { id, sql } from "../sql/fragment.ts";
import { typedLiteral } from "../sql/literal.ts";
import { sameTable, tableLabel } from "../sql/resolve.ts";
import { sqlOn, variantsField } from "../sql/variants.ts";
import {
  type Feature,
  type Key,
  PROCESS,
  type Process,
  type ProcessSpec,
  settingFields,
  settingsOf,
} from "./process.ts";
import { withAcceptedShape } from "./rewrites.ts";
import { checkRulesKept, checkSettings } from "./settings.ts";
import { lookbackOf } from "./viewpoint.ts";

export const processFields = {
  name: objectName.describe("The process's name"),
  entity: z
    .array(columnName)
    .min(1)
    .max(32)
    .describe("The key columns: the SQL gives one row for each of their values"),
  sql: sqlText.optional().describe("One SELECT. $at is the run's instant, and sources hold only rows from before it"),
  ...variantsField,
  view: objectName.optional().describe("An existing view to use in place of sql"),
  defaults: byName(columnName, scalar)
    .optional()
    .describe("By feature, the value for entities that a run did not return"),
  nullKeys: byName(columnName, scalar).optional().describe("By key column, a value to stand in for NULL"),
  ...settingFields,
};
export type ProcessFields = z.output<z.ZodObject<typeof processFields>>;

export interface CompiledProcess {
  /** A draft, unless the stored version already says all of this. */
  readonly process: Process;
  readonly query: BoundQuery;
  /** As the query gives them. */
  readonly columns: readonly Column[];
}

export const FEATURE_LIMIT = 4000;

/** The fields that define a process as it is. */
export function fieldsOf(process: Process): ProcessFields {
  const { domain, name, spec } = process;
  return {
    ...settingsOf(process),
    name: `${domain}.${name}`,
    entity: spec.keys.map((key) => key.name),
    ...(spec.view === undefined ? { sql: spec.sql } : { view: spec.view }),
    sqlFor: spec.sqlFor,
    defaults: Object.fromEntries(spec.features.flatMap((f) => (f.default === undefined ? [] : [[f.name, f.default]]))),
    nullKeys: Object.fromEntries(
      spec.keys.flatMap((k) => (k.substitute === undefined ? [] : [[k.name, k.substitute]])),
    ),
  };
}

/** Checks a definition against the engine and the other definitions. It writes nothing. */
export async function compileProcess(
  db: Session,
  definitions: Definitions,
  fields: ProcessFields,
): Promise<CompiledProcess> {
  const { name, current } = definitions.claim(PROCESS, fields.name);
  const { sql: own, sqlFor } = sqlOn(db.dialect, fields);
  if ((own === undefined) === (fields.view === undefined)) {
    throw new AlmanacError("INVALID_INPUT", `A process needs either "sql" or "view". Give exactly one of them.`);
  }
  const text = own ?? selectAllFrom(db, fields.view ?? "");
  const query = await bindQuery(db, definitions, text, name, fields.setup);
  refuseLeaks(db, definitions, query.reads);
  if (!current) await checkNameIsFree(db, name, fields);

  for (const { render } of query.setup) await db.describe(render(compileBindings(db.dialect)));
  const columns = await db.describe(query.render(compileBindings(db.dialect)));
  checkColumns(query, columns);
  const keys = keysOf(db, fields, columns, current);
  const settings = checkSettings(db, definitions, fields, columns, query.reads);
  const notFeatures = [...fields.entity, ...(settings.validTime === undefined ? [] : [settings.validTime])];
  const outputs = columns.filter(
    (column) => ![...notFeatures, ...(fields.exclude ?? [])].some((other) => sameName(other, column.name)),
  );
  if (outputs.length === 0) {
    throw new AlmanacError(
      "INVALID_DEFINITION",
      "The SQL gives only key columns. Add at least one feature to its select list.",
    );
  }
  const parsed = await db.parse(query.render(shapeBindings(db.dialect)).render(db.dialect));
  const reach = (source?: string): unknown[] => {
    const lookback = lookbackOf(settings, source);
    return [lookback?.months, String(lookback?.micros)];
  };
  const context = JSON.stringify([
    ...reach(),
    keys.map((key) => key.substitute),
    settings.validTime,
    ...Object.keys(settings.lookbacks ?? {}).map((source) => [source, ...reach(source)]),
    ...(settings.incremental ? [String(Object.values(parseDuration(settings.every ?? "")))] : []),
  ]);
  // Where nothing can be pruned, every feature has the same long shape.
  const hashOfShape = memoized((shape: string) => shortHash(shape + context));
  const hashesOf = (feature: string): Hashes => ({
    shape: hashOfShape(parsed.shapeOf([feature, ...notFeatures])),
    likeness: shortHash(`${parsed.likenessOf(feature, notFeatures)} ${context} ${settings.absent === "keep"}`),
  });
  const features = featuresOf(db, current ? definitions.versions(current) : [], outputs, fields, hashesOf);
  await checkValuesFit(db, keys, features);

  const { tables, sources, processes, calendars, segments, undeclared, usesAt } = query.reads;
  const [slices] = segments;
  const spec: ProcessSpec = {
    ...settings,
    sql: text,
    sqlFor,
    view: fields.view,
    keys,
    features,
    segments: slices?.id,
    temporal:
      usesAt ||
      settings.incremental === true ||
      processes.size + calendars.size > 0 ||
      slices?.spec.dated !== undefined ||
      tables.some(({ time }) => time),
    undeclared: [...new Set(undeclared.filter(({ covered }) => !covered).map(({ table }) => tableLabel(db, table)))],
  };
  const needs = [...sources, ...processes, ...calendars, ...segments].map((input) => input.id);
  // How a version came about is no reason for another, and says nothing of the next.
  const same = definitions.draft(PROCESS, name, { ...spec, madeBy: current?.spec.madeBy }, needs);
  const process = isDraft(same) ? definitions.draft(PROCESS, name, spec, needs) : same;
  if (current) await checkRulesKept(db, definitions, current, process);
  return { process, query, columns };
}

export function refuseLeaks(
  db: Session,
  definitions: Definitions,
  { clocks, datasets, undeclared, bypasses }: Reads,
): void {
  if (clocks.size > 0) {
    throw new AlmanacError(
      "TIME_LEAK",
      `The SQL, or a view that it reads, uses ${[...clocks].join(" and ")}, so a run for a past instant would depend on today's date. Use $at in its place.`,
    );
  }
  for (const dataset of datasets) {
    throw new AlmanacError(
      "TIME_LEAK",
      `The SQL reads the dataset "${definitions.label(dataset)}", whose values do not follow $at. Read the processes behind it by name.`,
    );
  }
  for (const { table, source } of bypasses) {
    throw new AlmanacError(
      "TIME_LEAK",
      `The SQL reads "${tableLabel(db, table)}", which holds rows of the source "${definitions.label(source)}" but has no time filter. Read the source, or give that table a time column with: almanac source define`,
    );
  }
  for (const { table } of undeclared.filter(({ covered }) => !covered)) {
    const over = definitions
      .all(SOURCE)
      .find(({ spec }) => spec.time && spec.undeclared?.some((t) => sameTable(t, table)));
    if (!over) continue;
    throw new AlmanacError(
      "TIME_LEAK",
      `The SQL reads the table "${tableLabel(db, table)}", which is under the source "${definitions.label(over)}" but has no time filter. Read the source, or declare the table with: almanac source define`,
    );
  }
}

/** A process hides a table of its name from all SQL. Only the view that it is made from may be hidden. */
async function checkNameIsFree(db: Session, { domain, name }: QualifiedName, { view }: ProcessFields): Promise<void> {
  const relation = await db.relation({ schema: db.dialect.schemaOf(domain), name });
  if (relation && !sameName(view?.split(".").at(-1) ?? "", name)) {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `"${name}" is the name of a table or view, and SQL could not tell the two apart. Give the process another name.`,
    );
  }
}

export function checkColumns({ parsed }: BoundQuery, columns: readonly Column[]): void {
  for (const position of parsed.unnamedColumns) {
    throw new AlmanacError(
      "INVALID_DEFINITION",
      `Item ${position + 1} of the select list has no name. Name it, as in: sum(amount) as total.`,
    );
  }
  if (columns.length > FEATURE_LIMIT) {
    throw new AlmanacError("LIMIT_EXCEEDED", `A process can have ${FEATURE_LIMIT} columns. Split it into several.`);
  }
  checkDistinctNames(columns, "the SQL's result");
}

function keysOf({ dialect }: Session, fields: ProcessFields, columns: readonly Column[], current?: Process): Key[] {
  const found = fields.entity.map((key) =>
    findColumn(columns, key, "the SQL's result", `Select it, or correct "entity".`),
  );
  checkDistinctNames(found, `"entity"`);
  const substitutes = byColumn(fields.nullKeys, found, "the keys");
  const given = found.map(({ name, type }) => ({
    name,
    type: dialect.storedType(type),
    substitute: substitutes.get(name),
  }));
  if (!current) return given;

  // Stored keys keep their order and types. Numbers convert exactly or fail the run.
  const keys = current.spec.keys.flatMap((stored) => {
    const key = given.find(({ name }) => sameName(name, stored.name));
    const numeric = key && [key, stored].every(({ type }) => isNumeric(dialect.kindOf(type)));
    const text = key && [key, stored].every(({ type }) => dialect.kindOf(type) === "text");
    return key && (numeric || text || key.type === stored.type) ? [{ ...key, type: stored.type }] : [];
  });
  if (keys.length === current.spec.keys.length && keys.length === given.length) return keys;
  const spell = (list: readonly Key[]): string => quoteList(list.map(({ name, type }) => `${name} ${type}`));
  throw new AlmanacError(
    "KEYS_CHANGED",
    `The history of "${current.name}" is keyed by ${spell(current.spec.keys)}, and the new keys are ${spell(given)}. Cast them to the old types, or define a process with a new name.`,
  );
}

type Hashes = Pick<Feature, "shape" | "likeness">;

function featuresOf(
  { dialect }: Session,
  versions: readonly Process[],
  outputs: readonly Column[],
  fields: ProcessFields,
  hashesOf: (feature: string) => Hashes,
): Feature[] {
  const earlier = versions.flatMap(({ spec }) => spec.features);
  const ids = new Map(earlier.map((feature) => [fold(feature.name), feature.id]));
  const slots = new Map(earlier.map((feature) => [`${feature.id} ${feature.type}`, feature.slot]));
  const numberOf = (numbers: Map<string, number>, key: string): number =>
    numbers.get(key) ?? required(numbers.set(key, numbers.size + 1).get(key), key);
  const defaults = byColumn(fields.defaults, outputs, "the features");
  return outputs.map(({ name, type: queryType }) => {
    const type = dialect.storedType(queryType);
    const featureId = numberOf(ids, fold(name));
    const slot = numberOf(slots, `${featureId} ${type}`);
    return withAcceptedShape(versions, {
      id: featureId,
      name,
      type,
      slot,
      ...hashesOf(name),
      default: defaults.get(name),
    });
  });
}

/** Re-keys a user's record by the columns' own spelling. */
export function byColumn<T>(
  given: Readonly<Record<string, T | null>> | undefined,
  columns: readonly Column[],
  place: string,
): Map<string, T> {
  const entries = Object.entries(given ?? {}).map(
    ([name, value]) => [findColumn(columns, name, place).name, value] as const,
  );
  return new Map(entries.flatMap(([name, value]) => (value === null ? [] : [[name, value] as const])));
}

export async function checkValuesFit(
  db: Session,
  keys: readonly Key[],
  features: readonly Pick<Feature, "name" | "type" | "default">[],
): Promise<void> {
  const values = [
    ...keys.map((key) => ({ column: key, value: key.substitute, what: "substitute" })),
    ...features.map((feature) => ({ column: feature, value: feature.default, what: "default" })),
  ].filter((entry): entry is typeof entry & { value: Scalar } => entry.value !== undefined);
  if (values.length === 0) return;
  const literals = values.map(
    ({ column, value }, index) => sql`${typedLiteral(db.dialect, value, column.type)} as ${id(`v${index}`)}`,
  );
  const [converted = []] = (await db.query(sql`select ${literals}`)).rows;
  const misfit = values.find((_, index) => converted[index] === null);
  if (!misfit) return;
  throw new AlmanacError(
    "INVALID_VALUE",
    `The ${misfit.what} ${JSON.stringify(misfit.value)} does not fit "${misfit.column.name}", which is ${misfit.column.type}. Give a value of that type.`,
  );
}
