import type { CatalogView } from "../../core/browse/view.ts";
import { type Definition, isA } from "../../core/catalog/definitions.ts";
import { DATASET } from "../../core/datasets/dataset.ts";
import { docKey, isAuthored } from "../../core/docs/descriptions.ts";
import { DefinitionReader } from "../../core/docs/reading/reader.ts";
import { Lineage } from "../../core/lineage/graph.ts";
import { readsOf, type UpstreamReads } from "../../core/lineage/reads.ts";
import { planLines } from "../../core/optimizer/explain/lines.ts";
import { Subject } from "../../core/optimizer/subject.ts";
import { PROCESS } from "../../core/processes/process.ts";
import { SOURCE } from "../../core/sources/source.ts";
import { prepareQuery } from "../../core/sql/ad-hoc.ts";
import { selectAllFrom } from "../../core/sql/binder.ts";
import { toObjects } from "../../core/sql/rows.ts";
import { inChunks } from "../../kernel/collections.ts";
import { required } from "../../kernel/errors.ts";
import { fold, sameName } from "../../kernel/text.ts";
import { now } from "../../kernel/time.ts";
import type { Grounds } from "./claims.ts";
import { columnsOf, type Target } from "./targets.ts";

/** What a model is told about one object, for one request. */
export interface Brief {
  readonly definition: Definition;
  readonly label: string;
  readonly facts: object;
  readonly targets: readonly Target[];
  readonly groundsOf: (target: Target) => Grounds;
}

/** These keep a request within a small model's context. */
const TEXTS_IN_A_REQUEST = 25;
const MOST = { sql: 8000, text: 400, inputs: 60, planSteps: 80, rows: 5, cell: 80 };

const joined = (...grounds: Grounds[]): Grounds => ({
  names: grounds.flatMap(({ names }) => names),
  windows: grounds.flatMap(({ windows }) => windows),
});

/** Gathers, within one session, what is known of objects: for the model to read, and for its texts to be checked against. */
export class Briefer {
  readonly #view: CatalogView;
  readonly #lineage: Lineage;
  readonly #reader: DefinitionReader;
  readonly #byLabel: ReadonlyMap<string, Definition>;
  readonly #withRows: boolean;

  static async open(view: CatalogView, withRows: boolean): Promise<Briefer> {
    return new Briefer(view, await Lineage.open(view.db, view.definitions), withRows);
  }

  private constructor(view: CatalogView, lineage: Lineage, withRows: boolean) {
    const { db, definitions } = view;
    this.#view = view;
    this.#lineage = lineage;
    this.#reader = new DefinitionReader(db, definitions);
    this.#byLabel = new Map(
      definitions.everything().map((definition) => [fold(definitions.label(definition)), definition]),
    );
    this.#withRows = withRows;
  }

  async briefs(definition: Definition, due: readonly Target[]): Promise<Brief[]> {
    const label = this.#view.definitions.label(definition);
    const reads = await readsOf(this.#lineage, definition);
    const whole = await this.#groundsOfObject(definition, reads);
    const common = {
      kind: definition.kind,
      name: label,
      definition: await this.#worded(definition),
      description: this.#byPerson(docKey(definition)),
      sql: sqlOf(definition)?.slice(0, MOST.sql),
      sampleRows: this.#withRows && isA(SOURCE, definition) ? await this.#sample(definition) : undefined,
    };
    const briefs: Brief[] = [];
    for (const targets of inChunks(due, TEXTS_IN_A_REQUEST)) {
      const grounds = new Map<string, Grounds>();
      const used = targets.some(({ subject }) => subject === "object") ? [...reads.columns] : [];
      const columns = [];
      let plan: string[] | undefined;
      for (const target of targets) {
        if (target.subject === "plan" && isA(PROCESS, definition)) {
          const { db, definitions } = this.#view;
          const select = await new Subject(db, definitions, definition, [now()]).select();
          plan = planLines(await db.guarded(() => db.plan(select))).slice(0, MOST.planSteps);
          grounds.set(target.key, joined(whole, { names: plan, windows: [] }));
        } else if (target.subject === "column") {
          const { name, type } = required(
            columnsOf(definition).find((column) => column.name === target.name),
            "a column",
          );
          const own = await readsOf(this.#lineage, definition, name);
          used.push(...own.columns);
          columns.push({ name, type, definition: await this.#worded(definition, name) });
          grounds.set(target.key, own.unknown.length > 0 ? whole : await this.#groundsOfColumn(definition, name, own));
        }
      }
      const others = columnsOf(definition).filter(({ name }) => !targets.some((target) => target.name === name));
      const otherColumns = others.slice(0, MOST.inputs).map(({ name }) => name);
      const facts = { ...common, columns, otherColumns, inputs: this.#inputs(definition, used), plan };
      const values = { names: common.sampleRows?.flatMap(Object.values) ?? [], windows: [] };
      briefs.push({
        definition,
        label,
        facts,
        targets,
        groundsOf: (target) => joined(grounds.get(target.key) ?? whole, values),
      });
    }
    return briefs;
  }

  #byPerson(key: string): string | undefined {
    const note = this.#view.descriptions.notes.get(key);
    return isAuthored(note) ? note.text.slice(0, MOST.text) : undefined;
  }

  /** The definition that needs no model. A source's column has none. */
  async #worded(definition: Definition, column?: string): Promise<string | undefined> {
    if (isA(PROCESS, definition)) {
      const feature = definition.spec.features.find(({ name }) => column !== undefined && sameName(name, column));
      if (column !== undefined && !feature) return undefined;
      return (await (feature ? this.#reader.feature(definition, feature) : this.#reader.process(definition))).text;
    }
    if (column !== undefined) return undefined;
    if (isA(DATASET, definition)) return this.#reader.dataset(definition).text;
    return isA(SOURCE, definition) ? (await this.#reader.source(definition)).text : undefined;
  }

  /** The descriptions of what it reads directly. */
  #inputs(definition: Definition, columns: UpstreamReads["columns"]): Record<string, string> {
    const { definitions, descriptions } = this.#view;
    const keys = new Map(definitions.graph.needs(definition).map((input) => [definitions.label(input), docKey(input)]));
    for (const { table, column, direct } of columns) {
      const input = direct ? this.#byLabel.get(fold(table)) : undefined;
      if (input) keys.set(`${table}.${column}`, docKey(input, column));
    }
    const described = [...keys].flatMap(([name, key]) => {
      const text = descriptions.get(key);
      return text === undefined ? [] : [[name, text.slice(0, MOST.text)] as const];
    });
    return Object.fromEntries(described.slice(0, MOST.inputs));
  }

  /** Anything in its own definition or in that of something upstream. */
  async #groundsOfObject(definition: Definition, reads: UpstreamReads): Promise<Grounds> {
    const all = [definition, ...this.#view.definitions.graph.upstream(definition)];
    const specs = all.flatMap((one) => [sqlOf(one) ?? "", ...settingsOf(one)]);
    const worded = (await this.#worded(definition)) ?? "";
    const own = { names: [...ownNames(definition), ...specs, worded], windows: [...specs, worded] };
    return joined(own, { names: namesIn(reads), windows: [] });
  }

  /** Only what this column comes from: not the column or the window of a sibling. */
  async #groundsOfColumn(definition: Definition, column: string, reads: UpstreamReads): Promise<Grounds> {
    const behind = reads.columns.flatMap(({ table, column: name }) => {
      const input = this.#byLabel.get(fold(table));
      return input ? [{ input, name }] : [];
    });
    const grounds: Grounds[] = [{ names: [...ownNames(definition), ...namesIn(reads)], windows: [] }];
    for (const { input, name } of [{ input: definition, name: column }, ...behind]) {
      grounds.push(await this.#stated(input, name));
    }
    return joined(...grounds);
  }

  /** What one column's own definition states. Where the SQL could not be read, all of it counts. */
  async #stated(definition: Definition, column: string): Promise<Grounds> {
    const whole = sqlOf(definition) ?? "";
    // A raw column can state a window only in its name.
    if (!isA(PROCESS, definition)) return { names: [whole], windows: [whole, column] };
    const feature = definition.spec.features.find(({ name }) => sameName(name, column));
    const read = feature && (await this.#reader.feature(definition, feature));
    const texts = read?.windows ? [read.text, ...read.windows.map(({ text }) => text)] : [feature ? whole : ""];
    return { names: texts, windows: [...texts, ...settingsOf(definition)] };
  }

  async #sample(source: Definition): Promise<Record<string, string>[]> {
    const { db, definitions } = this.#view;
    const select = await prepareQuery(db, definitions, selectAllFrom(db, `${source.domain}.${source.name}`));
    const rows = toObjects(await db.guarded(() => db.query(select, MOST.rows)));
    return rows.map((row) =>
      Object.fromEntries(
        Object.entries(row)
          .slice(0, MOST.inputs)
          .map(([name, value]) => [name, JSON.stringify(value).slice(0, MOST.cell)]),
      ),
    );
  }
}

function sqlOf(definition: Definition): string | undefined {
  if (isA(PROCESS, definition)) return [...(definition.spec.setup ?? []), definition.spec.sql].join(";\n");
  return isA(SOURCE, definition) ? definition.spec.sql : undefined;
}

/** The durations that a definition states outside its SQL. */
function settingsOf(definition: Definition): string[] {
  if (isA(DATASET, definition)) return definition.spec.features.map(({ offset = "" }) => offset);
  if (!isA(PROCESS, definition)) return [];
  const { lookback, ttl, every, delay } = definition.spec;
  return [lookback, ttl, every, delay].filter((duration) => duration !== undefined);
}

function ownNames(definition: Definition): string[] {
  const keys = isA(PROCESS, definition) ? definition.spec.keys.map(({ name }) => name) : [];
  const shown = isA(DATASET, definition) ? definition.spec.features.map(({ column }) => column) : [];
  return [definition.domain, definition.name, ...keys, ...shown, ...columnsOf(definition).map(({ name }) => name)];
}

function namesIn({ tables, columns }: UpstreamReads): string[] {
  return [...tables.map(({ name }) => name), ...columns.map(({ column }) => column)];
}
