import { CALENDAR } from "../../../core/calendars/calendar.ts";
import { type Definition, type Definitions, isA } from "../../../core/catalog/definitions.ts";
import { splitName } from "../../../core/catalog/names.ts";
import { DATASET, type Dataset, type DatasetSpec, isView } from "../../../core/datasets/dataset.ts";
import { isQuery, looksLikeFile } from "../../../core/datasets/spine-text.ts";
import { rowsOnto } from "../../../core/datasets/views.ts";
import type { TableName } from "../../../core/engines/dialect.ts";
import type { Column, Session } from "../../../core/engines/engine.ts";
import { PIPELINE } from "../../../core/prep/pipeline.ts";
import { PROCESS, type Process } from "../../../core/processes/process.ts";
import { brokenReaders } from "../../../core/processes/readers.ts";
import { SEGMENTS } from "../../../core/segments/segments.ts";
import { planSource } from "../../../core/sources/define.ts";
import { ingestionOf } from "../../../core/sources/ingested.ts";
import { SOURCE, type Source, type SourceSpec } from "../../../core/sources/source.ts";
import { sameTable } from "../../../core/sql/resolve.ts";
import { sqlOn, type WithVariants } from "../../../core/sql/variants.ts";
import { required } from "../../../kernel/errors.ts";
import { sameName } from "../../../kernel/text.ts";
import { INGESTION } from "../../ingestion/job.ts";
import { cargoFor } from "../rows/cargo.ts";
import { isCarried, type Move } from "./moves.ts";
import type { Plan } from "./plan.ts";
import { refusal } from "./refusal.ts";

/** Makes the origin's definitions the target's, one after the other. A preview does it as the migration itself will. */
export class Fitting {
  readonly db: Session;
  readonly plan: Plan;
  /** The target's definitions, with all that have been fitted so far. */
  known: Definitions;
  readonly #ids: ReadonlyMap<number | undefined, number>;

  constructor(db: Session, plan: Plan, known: Definitions) {
    [this.db, this.plan, this.known] = [db, plan, known];
    this.#ids = new Map(plan.moves.flatMap(({ part, id }) => (part.definition ? [[part.definition.id, id]] : [])));
  }

  /** `undefined` for what stays behind, as something that only an old version read may. */
  idOf(id: number | undefined): number | undefined {
    return this.#ids.get(id);
  }

  /** Whether its last version is to be compiled, and must work. */
  isLive({ part: { definition }, isBroken }: Move): boolean {
    return !isBroken && !this.plan.asWritten && !(definition && this.plan.survey.definitions.isRemoved(definition));
  }

  /** Every version under the target's id, name and numbers, with `specOf` to see to the rest. */
  versionsOf<Spec>(move: Move, specOf: (version: Definition<Spec>) => Spec): Definition<Spec>[] {
    const definition = required(move.part.definition, "a definition") as Definition<Spec>;
    const { domain, name } = move.existing ?? this.plan.naming.name(definition);
    return this.plan.survey.definitions.versions(definition).map((version) => ({
      ...version,
      id: move.id,
      domain,
      name,
      version: version.version + (move.existing?.version ?? 0),
      needs: version.needs.flatMap((need) => this.idOf(need) ?? []),
      spec: specOf(version),
    }));
  }

  /** The SQL that the target is to run, and with it the origin's, so that the definition can move on or back. */
  async sqlOf(move: Move, spec: WithVariants): Promise<WithVariants> {
    const { dialect } = this.db;
    const [from, to] = [this.plan.originDialect.name, dialect.name];
    const chosen = move.sql ?? (from === to ? spec.sql : sqlOn(dialect, spec).sql) ?? "";
    const text = await this.plan.naming.respell(this.db, move.part, chosen);
    if (move.sql === undefined && spec.sqlFor?.[to] === undefined && spec.sqlFor?.others === undefined)
      return { sql: text, sqlFor: spec.sqlFor };
    const original = this.plan.survey.isKeptAsWritten(required(move.part.definition, "a definition"))
      ? {}
      : { [from]: spec.sql };
    return { sql: text, sqlFor: { ...original, ...spec.sqlFor, [to]: text } };
  }

  /** For all but a process. @param compile - Without it, the versions are only renamed and retyped. */
  async fit(move: Move, compile = this.isLive(move)): Promise<Definition[]> {
    const { definition } = move.part;
    const { naming } = this.plan;
    if (isA(SOURCE, definition)) return this.#source(move, compile);
    if (isA(DATASET, definition)) return this.#dataset(move, compile);
    if (isA(INGESTION, definition)) {
      for (const { target } of compile ? definition.spec.tables : []) {
        const other = ingestionOf(this.known, naming.name(splitName(target, definition.domain)));
        if (other && other.id !== move.id)
          throw refusal(
            `In the target, the ingestion "${this.known.label(other)}" fills "${target}". Remove that, or rename the domain.`,
          );
      }
      return this.versionsOf<typeof definition.spec>(move, ({ spec }) => ({
        ...spec,
        tables: spec.tables.map((one) => ({
          ...one,
          target: naming.written(one.target),
          errorTable: one.errorTable && naming.written(one.errorTable),
        })),
      }));
    }
    if (isA(PIPELINE, definition)) {
      const renamed = (from: string): string => (isQuery(from) || looksLikeFile(from) ? from : naming.written(from));
      return this.versionsOf<typeof definition.spec>(move, ({ spec }) => ({
        ...spec,
        fittedOn: spec.fittedOn && {
          ...spec.fittedOn,
          from: renamed(spec.fittedOn.from),
          features: spec.fittedOn.features?.map((one) => ({
            ...one,
            feature: one.feature.replace(/^[^.]+/, (domain) => naming.domain(domain)),
          })),
        },
      }));
    }
    if (isA(SEGMENTS, definition)) {
      return this.versionsOf<typeof definition.spec>(move, ({ spec }) => ({
        ...spec,
        table: naming.table(spec.table),
        columns: this.#retyped(spec.columns),
      }));
    }
    if (!isA(CALENDAR, definition)) return this.versionsOf(move, ({ spec }) => spec);
    // The target's own runs must keep their default calendar.
    const yields = this.known
      .all(CALENDAR)
      .some(
        ({ id, domain, spec }) =>
          spec.isDefault && id !== move.id && sameName(domain, naming.domain(definition.domain)),
      );
    return this.versionsOf<typeof definition.spec>(move, ({ spec }) => ({
      ...spec,
      table: naming.table(spec.table),
      isDefault: spec.isDefault && !yields,
    }));
  }

  #retyped(columns: readonly Column[]): Column[] {
    return columns.map(({ name, type }) => ({ name, type: this.plan.types.of(type) }));
  }

  async #source(move: Move, compile: boolean): Promise<Source[]> {
    const { naming, sameEngine } = this.plan;
    const versions = this.versionsOf<SourceSpec>(move, (version) => {
      const { spec } = version;
      const arriving = version === move.part.definition ? cargoFor(move, "rows")?.columns : undefined;
      const columns = arriving?.map(({ name, type }) => ({ name, type })) ?? this.#retyped(spec.columns);
      if (move.table) return { origin: "existing", table: move.table, columns, time: spec.time };
      const declared = Object.entries(spec.readWith?.types ?? {}).map(([name, type]) => [
        name,
        sameEngine ? type : (columns.find((column) => sameName(column.name, name.trim()))?.type ?? type),
      ]);
      return {
        ...spec,
        columns,
        table: spec.table && naming.table(spec.table),
        undeclared: spec.undeclared?.map((table) => naming.table(table)),
        readWith: spec.readWith && { ...spec.readWith, types: Object.fromEntries(declared) as Record<string, string> },
        folder: spec.folder && { ...spec.folder, keys: this.#retyped(spec.folder.keys) },
      };
    });
    const last = required(versions.at(-1), "a version");
    if (!compile || last.spec.folder || cargoFor(move, "rows")) return versions;
    const texts = last.spec.origin === "query" ? await this.sqlOf(move, last.spec) : {};
    // With no columns it differs from what is found, so its times are checked as a new source's are.
    const unchecked = { ...last, spec: { ...last.spec, ...texts, columns: [] } };
    const earlier = versions.slice(0, -1);
    const { definition } = await planSource(this.db, this.known.with(...earlier, unchecked), {
      name: `${last.domain}.${last.name}`,
    });
    return [...earlier, { ...last, spec: definition.spec, needs: definition.needs }];
  }

  async #dataset(move: Move, compile: boolean): Promise<Dataset[]> {
    const { naming } = this.plan;
    const versions = this.versionsOf<DatasetSpec>(move, (version) => {
      const { spec } = version;
      const features = spec.features.flatMap((feature) => {
        const found = this.#featureOf(
          feature.processId,
          feature.featureId,
          compile && version === move.part.definition && isView(version),
        );
        return found ? [{ ...feature, ...found }] : [];
      });
      const onto = spec.onto && naming.path(move.part, spec.onto.split(".")).join(".");
      const prep = spec.prep && { ...spec.prep, name: naming.written(spec.prep.name) };
      return { ...spec, table: naming.table(spec.table), features, calendar: this.idOf(spec.calendar), onto, prep };
    });
    const last = required(versions.at(-1), "a version");
    if (compile && last.spec.onto !== undefined) await rowsOnto(this.db, this.known, last.spec.onto, last);
    if (!compile || last.spec.type !== "prepared view") return versions;
    const { spine: from = "" } = last.spec;
    const spine = isQuery(from)
      ? await naming.respell(this.db, move.part, move.sql ?? from)
      : naming.path(move.part, from.split(".")).join(".");
    return [...versions.slice(0, -1), { ...last, spec: { ...last.spec, spine } }];
  }

  /** By its name: a process that the target has of its own numbers its features otherwise. */
  #featureOf(
    originId: number,
    originFeature: number,
    mustStand: boolean,
  ): { processId: number; featureId: number } | undefined {
    const featuresOf = (definitions: Definitions, id: number): Process["spec"]["features"] =>
      definitions.versions<Process["spec"]>({ id } as Process).flatMap(({ spec }) => spec.features);
    const name = featuresOf(this.plan.survey.definitions, originId).find(({ id }) => id === originFeature)?.name ?? "";
    const processId = this.idOf(originId) ?? 0;
    const process = this.known.latest(processId);
    if (!isA(PROCESS, process)) return undefined;
    const found = (mustStand ? process.spec.features : featuresOf(this.known, processId)).find((feature) =>
      sameName(feature.name, name),
    );
    if (!found && mustStand)
      throw refusal(
        `It shows "${name}", which the target's "${this.known.label(process)}" lacks. Replace that process too.`,
      );
    return found && { processId, featureId: found.id };
  }

  /** For each replacement that takes away what something of the target's own reads, why it is refused. */
  async breakages(): Promise<Map<Move, string>> {
    const { moves, naming } = this.plan;
    const problems = new Map<Move, string>();
    const carried = new Set(moves.filter(isCarried).map(({ id }) => id));
    const over = (place: TableName): Source[] =>
      this.known
        .all(SOURCE)
        .filter(({ spec }) => [spec.table, ...(spec.undeclared ?? [])].some((table) => sameTable(table, place)));
    for (const move of moves.filter(({ action }) => action === "replace")) {
      const inputs = move.part.relation
        ? over(naming.table(move.part.relation))
        : [required(this.known.latest(move.id), "a definition")];
      const broken = (await brokenReaders(this.db, this.known, inputs)).find(({ reader }) => !carried.has(reader.id));
      if (!broken) continue;
      const reader = this.known.label(broken.reader);
      problems.set(
        move,
        `Replacing it would break the target's ${broken.reader.kind} "${reader}": ${broken.problem} Change "${reader}" first, or skip this.`,
      );
    }
    return problems;
  }
}
