import { type Definition, type Definitions, isA } from "../../../core/catalog/definitions.ts";
import type { Dialect } from "../../../core/engines/dialect.ts";
import type { Column, Session } from "../../../core/engines/engine.ts";
import { allFeatures } from "../../../core/processes/features.ts";
import { PROCESS } from "../../../core/processes/process.ts";
import { SEGMENTS } from "../../../core/segments/segments.ts";
import { SOURCE } from "../../../core/sources/source.ts";
import { bindQuery } from "../../../core/sql/binder.ts";
import { compileBindings } from "../../../core/sql/bindings.ts";
import { ownRelationOf } from "../../../core/storage/holdings.ts";
import { orProblem } from "../../../kernel/errors.ts";
import { fold, quoteList } from "../../../kernel/text.ts";
import { withOriginsChecked } from "../../ingestion/define.ts";
import { INGESTION, tablesOf } from "../../ingestion/job.ts";
import type { Reach } from "../../ingestion/origins/request.ts";
import { type Records, readRecords } from "../publish/records.ts";
import type { Request, Translation } from "../request.ts";
import { cargoFor, listCargo } from "../rows/cargo.ts";
import { type Counterparts, counterpartsOf } from "../rows/differences.ts";
import { TypeMap } from "../rows/types.ts";
import { Fitting } from "./fit.ts";
import { fitProcess } from "./fit-process.ts";
import { type Judged, judgeRuns } from "./freshness.ts";
import { chooseMoves, isCarried, type Move, means } from "./moves.ts";
import { Naming } from "./naming.ts";
import { compareOnSample, queryOf } from "./sample.ts";
import { noRows, StandIns } from "./stand-ins.ts";
import { BROKEN, type StepRow, type Survey } from "./survey.ts";
import { translate } from "./translate.ts";

export interface Plan {
  readonly request: Request;
  readonly survey: Survey;
  readonly originDialect: Dialect;
  readonly sameEngine: boolean;
  /** A backup on another engine compiles nothing: its definitions wait as they are written until it is restored. */
  readonly asWritten: boolean;
  readonly naming: Naming;
  readonly types: TypeMap;
  /** Each after all that it needs. */
  readonly moves: readonly Move[];
  readonly records: Records;
  readonly judged: Map<Move, Judged>;
  /** For each thing of the target's own that copied runs will count as having read. */
  readonly counterparts: Map<Move, Counterparts | undefined>;
  readonly translations: Translation[];
  readonly warnings: string[];
}

interface Setting {
  readonly origin: Session;
  readonly survey: Survey;
  readonly db: Session;
  readonly definitions: Definitions;
  /** The target's. */
  readonly steps: readonly StepRow[];
  readonly request: Request;
  /** A file that both sessions may use. */
  readonly probe: string;
  /** What the definitions may name outside the store. A backup has none: nothing is run from it. */
  readonly reach: Reach | undefined;
}

/** Works out the whole migration and tries it on the target, with two sessions that only read. */
export async function makePlan(setting: Setting): Promise<Plan> {
  const { origin, survey, db, definitions, request, steps } = setting;
  const sameEngine = origin.dialect.name === db.dialect.name;
  const naming = new Naming(
    { dialect: origin.dialect, definitions: survey.definitions },
    { dialect: db.dialect, definitions },
    request.domains,
  );
  const warnings: string[] = [];
  const moves = await chooseMoves({ db, definitions, survey, naming, request, warnings, steps });
  const plan: Plan = {
    request,
    survey,
    originDialect: origin.dialect,
    sameEngine,
    asWritten: !setting.reach && !sameEngine,
    naming,
    types: new TypeMap(origin, db, setting.probe),
    moves,
    records: await readRecords(origin, survey, moves),
    judged: new Map(),
    counterparts: new Map(),
    translations: [],
    warnings,
  };
  const rehearsal = new Rehearsal(setting, plan);
  for (const move of moves.filter(isCarried)) await rehearsal.try(move);
  await rehearsal.finish();
  return plan;
}

function columnsIn(definition: Definition | undefined): readonly Column[] {
  if (isA(SOURCE, definition)) return [...definition.spec.columns, ...(definition.spec.folder?.keys ?? [])];
  if (isA(PROCESS, definition)) return [...definition.spec.keys, ...definition.spec.features];
  return isA(SEGMENTS, definition) ? definition.spec.columns : [];
}

class Rehearsal {
  readonly #setting: Setting;
  readonly #plan: Plan;
  readonly #standIns: StandIns;
  readonly #fitting: Fitting;

  constructor(setting: Setting, plan: Plan) {
    [this.#setting, this.#plan] = [setting, plan];
    this.#standIns = new StandIns(setting.db);
    this.#fitting = new Fitting(this.#standIns.session, plan, setting.definitions);
  }

  async try(move: Move): Promise<void> {
    const { survey, request } = this.#setting;
    const fitting = this.#fitting;
    const unfit = await orProblem(() => this.#pack(move));
    move.sql = Object.entries(request.sql ?? {}).find(([name]) =>
      means(name, move.part, survey.definitions.domain),
    )?.[1];
    let versions = await orProblem(() => this.#fit(move));
    if ((typeof versions === "string" || this.#plan.asWritten) && (await this.#isBrokenInOrigin(move))) {
      this.#plan.warnings.push(
        `"${move.part.label}" does not compile in the origin${move.part.relation ? ", and is left behind" : ""}.`,
      );
      move.isBroken = true;
      versions = await this.#fit(move, false);
    } else if (typeof versions === "string") versions = await this.#offerTranslation(move, versions);
    else if (this.#hasSql(move) && (!this.#plan.sameEngine || move.sql !== undefined)) {
      const { verdict, detail } = await compareOnSample(
        this.#setting.origin,
        fitting,
        fitting.known.with(...versions),
        move,
      );
      if (verdict === "different") {
        this.#plan.warnings.push(
          `"${move.part.label}" compiles in the target, but means something else there. ${detail} Give its SQL in "sql".`,
        );
      }
    }
    move.problem ??= unfit ?? (typeof versions === "string" ? versions : undefined);
    // What reads it is still checked, against its columns as they are in the origin.
    if (typeof versions === "string") versions = await this.#fit(move, false);
    const { definition } = move.part;
    if (definition && !survey.definitions.isRemoved(definition)) fitting.known = fitting.known.with(...versions);
  }

  /** Lists its rows, and lets an empty table stand for them. */
  async #pack(move: Move): Promise<undefined> {
    const { origin, survey, request, reach } = this.#setting;
    const { naming, types, judged, warnings, sameEngine } = this.#plan;
    const { definition, relation, label } = move.part;
    const withHistory = request.history === "copy";
    if (isA(PROCESS, definition)) judged.set(move, await judgeRuns(origin, survey, definition, withHistory));
    move.cargo = await listCargo(origin, survey, types, move, withHistory);
    if (definition && survey.definitions.isRemoved(definition)) return undefined;
    if (!move.table) await types.learn(columnsIn(definition));
    const place = relation ?? (definition && !move.table ? ownRelationOf(origin.dialect, definition)?.name : undefined);
    const rows = cargoFor(move, "rows");
    if (place && (rows || (!relation && !isA(SOURCE, definition))))
      this.#standIns.add(naming.table(place), rows && noRows(this.#setting.db.dialect, rows.columns));

    if (reach && isA(SOURCE, definition) && definition.spec.folder && !move.table)
      reach.paths.resolveFolder(definition.spec.folder.path);
    if (!reach || !isA(INGESTION, definition)) return undefined;
    withOriginsChecked({ ...definition.spec, name: label }, reach);
    if (!sameEngine && tablesOf(definition.spec).some(({ transform }) => transform !== undefined)) {
      warnings.push(
        `The transforms of the ingestion "${label}" are kept as written. Its next run tells whether the target compiles them.`,
      );
    }
    return undefined;
  }

  /** A backup must not fail because a table was dropped under some process. */
  async #isBrokenInOrigin(move: Move): Promise<boolean> {
    const { origin, survey } = this.#setting;
    const { definition, relation } = move.part;
    if (
      move.existing ||
      move.table ||
      move.sql !== undefined ||
      (definition && survey.definitions.isRemoved(definition))
    )
      return false;
    if (definition && survey.isKeptAsWritten(definition)) return survey.cameAs(definition, BROKEN);
    if (!this.#plan.sameEngine && !this.#plan.asWritten) return false;
    if (isA(PROCESS, definition)) return this.#plan.judged.get(move)?.compiled === undefined;
    const subject = isA(SOURCE, definition) ? definition : relation;
    const compile = async (): Promise<object | undefined> =>
      subject &&
      origin.describe((await queryOf(origin, survey.definitions, subject)).render(compileBindings(origin.dialect)));
    return typeof (await orProblem(compile)) === "string";
  }

  #hasSql(move: Move): boolean {
    const { definition } = move.part;
    if (definition && this.#setting.survey.isKeptAsWritten(definition)) return false;
    return this.#fitting.isLive(move) && this.#textOf(move) !== undefined;
  }

  #textOf({ part: { definition, relation }, table }: Move): string | undefined {
    if (isA(PROCESS, definition)) return definition.spec.sql;
    return isA(SOURCE, definition) && !table ? definition.spec.sql : relation?.definition;
  }

  async #fit(move: Move, compile?: boolean): Promise<Definition[]> {
    const fitting = this.#fitting;
    const { definition, relation } = move.part;
    if (isA(PROCESS, definition)) return (await fitProcess(fitting, move, compile)).versions;
    if (!relation) return fitting.fit(move, compile);
    if (relation.definition === undefined || compile === false) return [];
    const { db, plan, known } = fitting;
    const text = await plan.naming.respell(db, move.part, move.sql ?? relation.definition);
    await db.describe((await bindQuery(db, known.asOf(0), text)).render(compileBindings(db.dialect)));
    this.#standIns.add({ ...plan.naming.table(relation), definition: text });
    return [];
  }

  /** Gives the versions if the offer has been accepted, and otherwise the problem with what to do about it. */
  async #offerTranslation(move: Move, problem: string): Promise<Definition[] | string> {
    const { origin, db, survey, request } = this.#setting;
    const original = this.#textOf(move);
    if (original === undefined || move.sql !== undefined || this.#plan.sameEngine) return problem;
    const columns = this.#plan.moves.flatMap(({ part, cargo }) => [
      ...columnsIn(part.definition),
      ...cargo.flatMap((one) => one.columns),
    ]);
    const sql = await translate(
      original,
      origin.dialect,
      db.dialect,
      columns.map(({ name }) => name),
    );
    move.sql = sql;
    const versions = sql === undefined ? problem : await orProblem(() => this.#fit(move));
    move.sql = undefined;
    if (sql === undefined || typeof versions === "string")
      return `${problem} No translation compiles either: give its SQL for the target in "sql".`;

    const comparison = await compareOnSample(origin, this.#fitting, this.#fitting.known.with(...versions), move);
    const isAsked = request.accept?.some((name) => means(name, move.part, survey.definitions.domain)) === true;
    const accepted = isAsked && comparison.verdict !== "different";
    this.#plan.translations.push({ name: move.part.label, original, sql, accepted, ...comparison });
    if (accepted) move.sql = sql;
    if (accepted) return versions;
    return comparison.verdict === "different"
      ? `${problem} Its translation gives other results: correct that, and give it in "sql".`
      : `${problem} Review its translation, then name it in "accept", or give other SQL in "sql".`;
  }

  async finish(): Promise<void> {
    const { origin, survey, db, definitions } = this.#setting;
    const { moves, naming, judged, counterparts, warnings } = this.#plan;
    for (const [move, problem] of await this.#fitting.breakages()) move.problem ??= problem;

    const read = new Set([...judged].flatMap(([{ part }, { runs }]) => (runs.size > 0 ? part.needs : [])));
    for (const part of read) for (const need of part.needs) read.add(need);
    for (const move of moves.filter(
      ({ part, action, table }) =>
        read.has(part) && (action === "skip" || table || (action === "none" && part.relation)),
    )) {
      const found = await orProblem(() =>
        counterpartsOf({ db: origin, definitions: survey.definitions }, { db, definitions }, naming, move),
      );
      counterparts.set(move, typeof found === "string" ? undefined : found);
    }

    const nameOf = ({ process, feature }: ReturnType<typeof allFeatures>[number]): string =>
      fold(`${process.domain}.${feature.name}`);
    const own = allFeatures(definitions);
    const counts = (refs: typeof own): Map<string, number> =>
      refs.reduce((found, ref) => found.set(nameOf(ref), (found.get(nameOf(ref)) ?? 0) + 1), new Map<string, number>());
    const [before, after] = [counts(own), counts(allFeatures(this.#fitting.known))];
    const ambiguous = own.filter((ref) => before.get(nameOf(ref)) === 1 && (after.get(nameOf(ref)) ?? 0) > 1);
    if (ambiguous.length > 0) {
      warnings.push(
        `In the target, ${quoteList(ambiguous.map(({ feature }) => feature.name))} will then name several features, and must be written as process.feature. To avoid that, rename the domain.`,
      );
    }
  }
}
