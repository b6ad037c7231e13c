import { type Definition, Definitions, isA } from "../../../core/catalog/definitions.ts";
import { checkFormat, STORE } from "../../../core/catalog/format.ts";
import { type QualifiedName, splitName } from "../../../core/catalog/names.ts";
import { STEPS, type StepAction } from "../../../core/catalog/steps.ts";
import { DATASET } from "../../../core/datasets/dataset.ts";
import type { TableName } from "../../../core/engines/dialect.ts";
import type { Relation, Session } from "../../../core/engines/engine.ts";
import { relationKey } from "../../../core/lineage/records.ts";
import { queryOf } from "../../../core/prep/rows.ts";
import { matchFeatures } from "../../../core/processes/features.ts";
import { PROCESS } from "../../../core/processes/process.ts";
import { SOURCE } from "../../../core/sources/source.ts";
import { selectAllFrom } from "../../../core/sql/binder.ts";
import { sql } from "../../../core/sql/fragment.ts";
import { type NameScope, resolveName, sameTable, tableLabel, withFullNames } from "../../../core/sql/resolve.ts";
import { selectRow, selectRows } from "../../../core/sql/rows.ts";
import { parseSetup } from "../../../core/sql/setup.ts";
import { ownRelationOf } from "../../../core/storage/holdings.ts";
import { groupBy } from "../../../kernel/collections.ts";
import { AlmanacError, orProblem } from "../../../kernel/errors.ts";
import { didYouMean, fold } from "../../../kernel/text.ts";
import { INGESTION, sourceOf } from "../../ingestion/job.ts";

export interface StepRow {
  readonly step: number;
  readonly committed_at: string;
  readonly action: StepAction;
  readonly object_id: number | null;
  readonly run_id: number | null;
  readonly kind: string | null;
  readonly name: string | null;
  readonly detail: string | null;
}

/** Something of the origin that can move: a definition, or a table or view of the user's that one reads. */
export interface Part {
  readonly kind: string;
  readonly label: string;
  readonly definition?: Definition;
  readonly relation?: Relation;
  readonly needs: Part[];
  /** What each name in its SQL means, by `pathKey`. */
  readonly reads: Map<string, { readonly definition: QualifiedName } | { readonly relation: TableName }>;
}

export const pathKey = (path: readonly string[]): string => fold(JSON.stringify(path));

/** In the detail of the steps by which a backup says that its definitions are another engine's. */
export const KEPT_AS_WRITTEN = "kept as written";

export const BROKEN = "not compiling";

export async function createdAtOf(db: Session): Promise<string> {
  return (await selectRow<{ created_at: string }>(db, sql`select created_at from ${STORE}`)).created_at;
}

export function stepsOf(db: Session, after = 0): Promise<StepRow[]> {
  return selectRows<StepRow>(db, sql`select * from ${STEPS} where step > ${after} order by step`);
}

/** The origin as it stood at one step. Later steps, which a server may take meanwhile, are no part of it. */
export class Survey {
  readonly definitions: Definitions;
  readonly steps: readonly StepRow[];
  /** Tells one store from another, wherever it is kept. */
  readonly createdAt: string;
  readonly #byObject: ReadonlyMap<number | null, StepRow[]>;
  readonly #parts = new Map<string, Part>();
  readonly #db: Session;

  static async take(db: Session, location: string, domain: string): Promise<Survey> {
    await checkFormat(db, location);
    const steps = await stepsOf(db);
    const definitions = (await Definitions.load(db, domain)).asOf(steps.at(-1)?.step ?? 0);
    return new Survey(db, definitions, steps, await createdAtOf(db));
  }

  private constructor(db: Session, definitions: Definitions, steps: readonly StepRow[], createdAt: string) {
    this.#db = db;
    this.definitions = definitions;
    this.steps = steps;
    this.createdAt = createdAt;
    this.#byObject = groupBy(steps, ({ object_id }) => object_id);
  }

  get lastStep(): number {
    return this.steps.at(-1)?.step ?? 0;
  }

  get parts(): Part[] {
    return [...this.#parts.values()];
  }

  stepsOf({ id }: Pick<Definition, "id">): readonly StepRow[] {
    return this.#byObject.get(id) ?? [];
  }

  /** Whether this is a backup that holds the definition in another engine's SQL, untouched since. */
  isKeptAsWritten(definition: Definition): boolean {
    return this.cameAs(definition, KEPT_AS_WRITTEN);
  }

  cameAs(definition: Definition, remark: string): boolean {
    const last = this.stepsOf(definition).at(-1);
    return last?.action === "migrate" && last.detail?.includes(`, ${remark}`) === true;
  }

  /** Without names, all that was ever defined: `knownAt` still reads what has been removed. */
  async choose(names: readonly string[] | undefined): Promise<Part[]> {
    const { definitions } = this;
    const everything = [...this.#byObject.keys()].flatMap((id) => (id === null ? [] : (definitions.latest(id) ?? [])));
    const parts: Part[] = [];
    for (const definition of names?.map((name) => this.#find(name)) ?? everything) {
      parts.push(await this.#ofDefinition(definition));
    }
    // What such SQL reads cannot be told here, but a backup holds no table that nothing reads.
    if (!names && everything.some((definition) => this.isKeptAsWritten(definition))) {
      const unread = [];
      for (const relation of await this.#db.relations()) unread.push(...(await this.#ofRelation(relation)));
      return [...unread, ...parts];
    }
    return parts;
  }

  #find(written: string): Definition {
    const { definitions } = this;
    const found =
      definitions.named(splitName(written, definitions.domain)) ?? matchFeatures(definitions, written)[0]?.process;
    if (found) return found;
    const labels = definitions.everything().map((definition) => definitions.label(definition));
    throw new AlmanacError(
      "NOT_FOUND",
      `The origin has no feature, process, dataset or other object "${written}".${didYouMean(written, labels)}`,
    );
  }

  async #ofDefinition(definition: Definition): Promise<Part> {
    const { definitions } = this;
    const known = this.#parts.get(String(definition.id));
    if (known) return known;
    const part: Part = {
      kind: definition.kind,
      label: definitions.label(definition),
      definition,
      needs: [],
      reads: new Map(),
    };
    this.#parts.set(String(definition.id), part);
    if (definitions.isRemoved(definition)) return part;

    const filled = isA(INGESTION, definition)
      ? definition.spec.tables.flatMap((table) => sourceOf(definitions, definition, table) ?? [])
      : [];
    for (const need of [...definitions.graph.needs(definition), ...filled])
      part.needs.push(await this.#ofDefinition(need));
    const scope = { domain: definition.domain, self: definition };
    for (const text of this.#textsOf(definition)) await this.#read(part, text, scope);
    if (isA(SOURCE, definition) && definition.spec.table && !ownRelationOf(this.#db.dialect, definition)) {
      const relation = await this.#db.relation(definition.spec.table);
      if (relation) part.needs.push(...(await this.#ofRelation(relation)));
    }
    return part;
  }

  #textsOf(definition: Definition): string[] {
    if (isA(PROCESS, definition)) {
      const { setup = [], sql: text } = definition.spec;
      return [...parseSetup(this.#db.dialect, setup).flatMap(({ selects }) => selects), text];
    }
    if (isA(DATASET, definition) && definition.spec.type === "prepared view")
      return [queryOf(this.#db, definition.spec.spine ?? "")];
    if (isA(DATASET, definition) && definition.spec.onto !== undefined)
      return [selectAllFrom(this.#db, definition.spec.onto)];
    return isA(SOURCE, definition) && definition.spec.sql !== undefined ? [definition.spec.sql] : [];
  }

  async #ofRelation(relation: Relation): Promise<Part[]> {
    const { dialect } = this.#db;
    const maker = this.definitions
      .everything()
      .find((other) => sameTable(ownRelationOf(dialect, other)?.name, relation));
    if (maker) return [await this.#ofDefinition(maker)];
    const known = this.#parts.get(relationKey(relation));
    if (known) return [known];
    const kind = relation.definition === undefined ? "table" : "view";
    const inFull = await withFullNames(this.#db, relation);
    const part: Part = { kind, label: tableLabel(this.#db, relation), relation: inFull, needs: [], reads: new Map() };
    this.#parts.set(relationKey(relation), part);
    if (inFull.definition !== undefined) {
      await this.#read(part, inFull.definition, { domain: this.definitions.domain, viewSchema: relation.schema });
    }
    return [part];
  }

  /** What cannot be read or found here is left for the target to report, when it compiles the SQL. */
  async #read(part: Part, text: string, scope: NameScope): Promise<void> {
    const parsed = await orProblem(() => this.#db.parse(text));
    for (const { path } of typeof parsed === "string" ? [] : parsed.tables) {
      const found = await orProblem(() => resolveName(this.#db, this.definitions, path, scope));
      if (typeof found === "string") continue;
      part.reads.set(pathKey(path), found);
      part.needs.push(
        ...("relation" in found
          ? await this.#ofRelation(found.relation)
          : [await this.#ofDefinition(found.definition)]),
      );
    }
  }
}
