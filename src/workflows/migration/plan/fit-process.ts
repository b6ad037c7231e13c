import { isNumeric } from "../../../core/engines/dialect.ts";
import { keyNames, slotName, slotsOf } from "../../../core/history/values-table.ts";
import { compileProcess, fieldsOf } from "../../../core/processes/compile.ts";
import { computationOf, type Feature, type Process, type ProcessSpec } from "../../../core/processes/process.ts";
import { selectAllFrom } from "../../../core/sql/binder.ts";
import { id, sql } from "../../../core/sql/fragment.ts";
import { countRows } from "../../../core/sql/rows.ts";
import { parseSetup } from "../../../core/sql/setup.ts";
import { required } from "../../../kernel/errors.ts";
import { fold, quoteList, sameName } from "../../../kernel/text.ts";
import { cargoFor } from "../rows/cargo.ts";
import { arrivedRows } from "../rows/transfer.ts";
import type { Fitting } from "./fit.ts";
import type { Move } from "./moves.ts";
import { refusal } from "./refusal.ts";

/** Where a column of the origin's table of values goes. */
export interface Placement {
  readonly from: string;
  readonly to: string;
  readonly type: string;
}

export interface FittedProcess {
  /** One more than the origin has, where the target compiles it to other columns than its history has. */
  readonly versions: Process[];
  readonly placements: Placement[];
}

/**
 * Stored values take the types that the target's own runs will give, wherever that changes none of them. Each shape of
 * today's definition becomes the target's shape for it, so that runs of both engines count as one definition.
 */
export async function fitProcess(fitting: Fitting, move: Move, compile = fitting.isLive(move)): Promise<FittedProcess> {
  const { db, plan } = fitting;
  const origin = move.part.definition as Process;
  const retyped = new Map<number, string>();
  if (!compile) return renumbered(fitting, move, retyped);

  const texts = await textsOf(fitting, move, origin.spec);
  const compiled = async ({ versions }: FittedProcess): Promise<Process> => {
    const last = required(versions.at(-1), "a version");
    const fields = fieldsOf({ ...last, spec: { ...last.spec, ...texts } });
    // Its keys and rules must be those of the history that it continues.
    if (move.existing) await compileProcess(db, fitting.known.reviving(move.existing), fields);
    return (await compileProcess(db, fitting.known.with(...versions), fields)).process;
  };
  let fitted = renumbered(fitting, move, retyped);
  let next = await compiled(fitted);
  const meant = plan.judged.get(move)?.compiled?.process ?? origin;
  const namesake = ({ name }: Feature): Feature | undefined =>
    next.spec.features.find((other) => sameName(other.name, name));
  const lost = meant.spec.features.filter((feature) => !namesake(feature));
  if (lost.length > 0)
    throw refusal(`In the target, its SQL does not give ${quoteList(lost.map(({ name }) => name))}.`);

  for (const feature of origin.spec.features) {
    const type = namesake(feature)?.type;
    if (type !== undefined && (await converts(fitting, move, slotName(feature), type))) retyped.set(feature.slot, type);
  }
  const before = JSON.stringify(fitted.placements);
  fitted = renumbered(fitting, move, retyped);
  if (JSON.stringify(fitted.placements) !== before) next = await compiled(fitted);
  for (const { from, type } of fitted.placements.slice(0, origin.spec.keys.length)) {
    if (!(await converts(fitting, move, from, type)))
      throw refusal(`Its keys do not all fit the target's ${type}. Purge the target's process first.`);
  }

  const reshaped = (feature: Feature): Feature => {
    const [was, is] = [meant.spec.features.find(({ name }) => sameName(name, feature.name)), namesake(feature)];
    return is && was?.shape === feature.shape ? { ...feature, shape: is.shape, likeness: is.likeness } : feature;
  };
  const versions = fitted.versions.map((one) => ({
    ...one,
    spec: { ...one.spec, features: one.spec.features.map(reshaped) },
  }));
  const last = required(versions.at(-1), "a version");
  const current = { ...last, spec: next.spec, needs: next.needs };
  return computationOf(last) === computationOf(next)
    ? {
        ...fitted,
        versions: [...versions.slice(0, -1), { ...current, spec: { ...next.spec, madeBy: last.spec.madeBy } }],
      }
    : { ...fitted, versions: [...versions, { ...current, version: last.version + 1 }] };
}

async function textsOf(fitting: Fitting, move: Move, spec: ProcessSpec): Promise<Partial<ProcessSpec>> {
  const { db, plan } = fitting;
  const setup = [];
  for (const [index, { selects, call }] of parseSetup(db.dialect, spec.setup).entries()) {
    const [statement = "", select = ""] = [spec.setup?.[index], selects[0]];
    if (call) {
      const renamed = call.inputs.reduceRight((text, { path, span: [start, end] }) => {
        const next = id(...plan.naming.path(move.part, path)).render(db.dialect);
        return text.slice(0, start) + next + text.slice(end);
      }, statement);
      setup.push(renamed);
      continue;
    }
    const respelled = await plan.naming.respell(db, move.part, select);
    setup.push(statement.replace(select, () => respelled));
  }
  const view =
    spec.view !== undefined && move.sql === undefined
      ? plan.naming.path(move.part, spec.view.split(".")).join(".")
      : undefined;
  const own = view === undefined ? await fitting.sqlOf(move, spec) : { sql: selectAllFrom(db, view) };
  return { setup: spec.setup && setup, view, sql: own.sql ?? "", sqlFor: own.sqlFor };
}

/** Numbers features and their columns as the compiler does, after any that the target's process has. */
function renumbered(fitting: Fitting, move: Move, retyped: ReadonlyMap<number, string>): FittedProcess {
  const { naming, types, survey } = fitting.plan;
  const origin = move.part.definition as Process;
  const existing = move.existing as Process | undefined;
  const earlier = existing ? fitting.known.versions(existing).flatMap(({ spec }) => spec.features) : [];
  const ids = new Map(earlier.map((feature) => [fold(feature.name), feature.id]));
  const slots = new Map(earlier.map((feature) => [`${feature.id} ${feature.type}`, feature.slot]));
  const numberOf = (numbers: Map<string, number>, key: string): number =>
    required(numbers.get(key) ?? numbers.set(key, numbers.size + 1).get(key), key);
  const typeOf = (column: string, type: string): string =>
    cargoFor(move, "values")?.columns.find(({ name }) => name === column)?.type ?? types.of(type);
  const placed = (feature: Feature): Feature => {
    const type = retyped.get(feature.slot) ?? typeOf(slotName(feature), feature.type);
    const own = numberOf(ids, fold(feature.name));
    return { ...feature, id: own, type, slot: numberOf(slots, `${own} ${type}`) };
  };
  const keys = origin.spec.keys.map(({ name, type }, index) => {
    const position = existing?.spec.keys.findIndex((key) => sameName(key.name, name)) ?? index;
    return {
      from: `k${index + 1}`,
      to: `k${position + 1}`,
      type: existing?.spec.keys[position]?.type ?? typeOf(`k${index + 1}`, type),
    };
  });
  const versions = fitting.versionsOf<ProcessSpec>(move, (version) => {
    const { spec } = version;
    const own = keyNames(version).map((name, index) => ({
      key: required(spec.keys[index], name),
      ...required(keys[index], name),
    }));
    return {
      ...spec,
      keys: own
        .toSorted((a, b) => a.to.localeCompare(b.to, "en", { numeric: true }))
        .map(({ key, type }) => ({ ...key, type })),
      features: spec.features.map(placed),
      segments: spec.segments && (fitting.idOf(spec.segments) ?? spec.segments),
      waitFor: spec.waitFor?.map((name) => naming.written(name)),
      lookbacks:
        spec.lookbacks &&
        Object.fromEntries(Object.entries(spec.lookbacks).map(([name, span]) => [naming.written(name), span])),
    };
  });
  const features = slotsOf(survey.definitions.versions(origin)).map((feature) => {
    const { slot, type } = placed(feature);
    return { from: slotName(feature), to: slotName({ slot }), type };
  });
  return { versions, placements: [...keys, ...features] };
}

/** Whether a column can take a type with no value changed. Before its rows have arrived, that is taken on trust. */
async function converts({ db }: Fitting, move: Move, column: string, type: string): Promise<boolean> {
  const { dialect } = db;
  for (const cargo of move.cargo) {
    const from = cargo.columns.find(({ name }) => name === column)?.type ?? type;
    if (from === type || cargo.rows === 0) continue;
    const kinds = [dialect.kindOf(from), dialect.kindOf(type)];
    if (kinds[0] !== kinds[1] && !kinds.every(isNumeric)) return false;
    const misfits = sql`${id(column)} is not null and ${dialect.convert(id(column), from, type)} is null`;
    if (cargo.arrival && (await countRows(db, sql`(${arrivedRows(cargo)}) as t where ${misfits}`)) > 0) return false;
  }
  return true;
}
