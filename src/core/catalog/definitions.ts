import { isDeepStrictEqual } from "node:util";
import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { DependencyGraph } from "../../kernel/graph.ts";
import { didYouMean, fold, sameName } from "../../kernel/text.ts";
import { parseInstant } from "../../kernel/time.ts";
import type { Session } from "../engines/engine.ts";
import { type Sql, sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import { checkNewName, type QualifiedName, splitName } from "./names.ts";
import { knownAfter, recordStep, STEPS, type Step } from "./steps.ts";
import { CatalogTable } from "./tables.ts";

/** Every version of every named thing. What a `spec` holds is the business of the module that owns its kind. */
export const DEFINITIONS = new CatalogTable(
  "definitions",
  {
    object_id: "integer",
    version: "integer",
    step: "integer",
    kind: "text",
    domain: "text",
    name: "text",
    needs: "longText",
    spec: "longText",
  },
  ["step"],
);

export interface Definition<Spec = unknown> extends QualifiedName, Step {
  readonly id: number;
  readonly version: number;
  readonly kind: string;
  /** The ids of the definitions that it reads. */
  readonly needs: readonly number[];
  readonly spec: Spec;
  /** Set on a draft that takes up the name and the id of something removed. */
  readonly followsRemoval?: true;
}

/** Ends the version that stood. Until it is `purged`, what the definition stored is kept and its id can be taken up. */
interface Removal extends Step {
  readonly id: number;
  readonly version: number;
  readonly purged: boolean;
}

/** Ties the name of a kind to the type of its spec. */
export interface Kind<Spec> {
  readonly name: string;
  /** The noun of its commands, where that is not its name. */
  readonly command?: string;
  readonly spec?: Spec;
}

export function isA<Spec>(kind: Kind<Spec>, definition: Definition | undefined): definition is Definition<Spec> {
  return definition?.kind === kind.name;
}

const UNSAVED = Number.POSITIVE_INFINITY;

const keyOf = ({ domain, name }: QualifiedName): string => fold(`${domain}.${name}`);

/** The definitions as they stood at one moment, seen from one domain. It never changes: `with` makes another. */
export class Definitions {
  /** The domain of names that give none. */
  readonly domain: string;
  readonly #history: readonly Definition[];
  readonly #versions: Map<number, Definition[]>;
  readonly #removals: Map<number, Removal[]>;
  readonly #byName = new Map<string, Definition>();
  #graph: DependencyGraph<Definition> | undefined;
  #sorted: readonly Definition[] | undefined;

  static none(domain: string): Definitions {
    return new Definitions([], [], domain);
  }

  static load(db: Session, domain: string): Promise<Definitions> {
    return Definitions.none(domain).caughtUp(db);
  }

  /** These, which must have been loaded, with all that has been stored since. */
  async caughtUp(db: Session): Promise<Definitions> {
    const [history, removals] = [[...this.#history], this.#allRemovals];
    const known = removals.reduce((last, { step }) => Math.max(last, step), this.lastStep);
    type Row = Omit<Definition<string>, "needs"> & { needs: string; action: string };
    const rows = await selectRows<Row>(
      db,
      sql`select s.action, s.object_id as id, d.version, s.step, s.committed_at as "committedAt",
          d.kind, d."domain", d.name, d.needs, d.spec
        from ${STEPS} s left join ${DEFINITIONS} d on d.step = s.step
        where s.step > ${known} and (d.step is not null or (s.action in ('remove', 'purge') and s.kind is null))
        order by s.step`,
    );
    if (rows.length === 0) return this;
    const versions = new Map(history.map(({ id, version }) => [id, version]));
    for (const { action, ...row } of rows) {
      if (action === "define") {
        history.push({ ...row, needs: JSON.parse(row.needs) as number[], spec: JSON.parse(row.spec) });
        versions.set(row.id, row.version);
      } else {
        const { id, step, committedAt } = row;
        removals.push({ id, version: versions.get(id) ?? 0, step, committedAt, purged: action === "purge" });
      }
    }
    return new Definitions(history, removals, this.domain);
  }

  private constructor(history: readonly Definition[], removals: readonly Removal[], domain: string) {
    this.domain = domain;
    this.#history = history;
    this.#versions = groupBy(history, ({ id }) => id);
    this.#removals = groupBy(removals, ({ id }) => id);
    for (const definition of history) if (!this.isRemoved(definition)) this.#byName.set(keyOf(definition), definition);
  }

  get #allRemovals(): Removal[] {
    return [...this.#removals.values()].flat();
  }

  with(...drafts: readonly Definition[]): Definitions {
    const added = drafts.filter((draft) => !this.#history.includes(draft));
    if (added.length === 0) return this;
    return new Definitions([...this.#history, ...added], this.#allRemovals, this.domain);
  }

  seenFrom(domain: string): Definitions {
    return domain === this.domain ? this : new Definitions(this.#history, this.#allRemovals, domain);
  }

  /** The step of the newest version among them. */
  get lastStep(): number {
    return this.#history.at(-1)?.step ?? 0;
  }

  /** As they would be once these were removed. */
  without(removed: readonly Definition[]): Definitions {
    const more = removed.map(({ id, version }) => ({ id, version, step: UNSAVED, committedAt: "", purged: false }));
    return new Definitions(this.#history, [...this.#allRemovals, ...more], this.domain);
  }

  /** As they would be had this one never been removed. */
  reviving({ id }: Definition): Definitions {
    const others = this.#allRemovals.filter((removal) => removal.id !== id);
    return new Definitions(this.#history, others, this.domain);
  }

  /** Those that had been written by that step. */
  asOf(step: number): Definitions {
    return this.#only((event) => event.step <= step);
  }

  /** As `knownAt` shows them: with those that a migration has brought since, if they are older than that step. */
  async knownAfter(db: Session, last: number): Promise<Definitions> {
    if (!Number.isFinite(last)) return this;
    const isKnown = await knownAfter(db, last);
    return this.#only(({ step, committedAt }) => step !== UNSAVED && isKnown(step, parseInstant(committedAt)));
  }

  #only(known: (event: Step) => boolean): Definitions {
    const removals = this.#allRemovals;
    if (this.#history.every(known) && removals.every(known)) return this;
    return new Definitions(this.#history.filter(known), removals.filter(known), this.domain);
  }

  /** Whether it stays removed: no version has followed its last removal. */
  isRemoved({ id }: Pick<Definition, "id">): boolean {
    const last = this.#removals.get(id)?.at(-1);
    return last !== undefined && last.version === this.#versions.get(id)?.at(-1)?.version;
  }

  isPurged({ id }: Pick<Definition, "id">): boolean {
    return this.#removals.get(id)?.at(-1)?.purged ?? false;
  }

  /** The versions that stood when it was removed, each time that it was. Oldest first. */
  removedVersions<Spec>(of: Definition<Spec>): Definition<Spec>[] {
    const removals = this.#removals.get(of.id) ?? [];
    return this.versions(of).filter(({ version }) => removals.some((removal) => removal.version === version));
  }

  /** The last version of each thing that is removed but not purged. */
  removed(): Definition[] {
    const kept = this.#allRemovals.filter((removal) => this.isRemoved(removal) && !this.isPurged(removal));
    return uniqueBy(kept, ({ id }) => id).flatMap(({ id }) => this.latest(id) ?? []);
  }

  /** All that can have something stored: those that stand, then those that are removed but not purged. */
  unpurged(): Definition[] {
    return [...this.everything(), ...this.removed()];
  }

  /** The last version of each of a kind, removed and purged ones too. */
  everDefined<Spec>(kind: Kind<Spec>): Definition<Spec>[] {
    return [...this.#versions.keys()].map((id) => this.latest(id)).filter((definition) => isA(kind, definition));
  }

  /** A kind has at most one of a name, since defining the name again takes that one up. */
  removedNamed<Spec>(kind: Kind<Spec>, name: QualifiedName): Definition<Spec> | undefined {
    return this.removed()
      .filter((definition) => isA(kind, definition))
      .find((definition) => keyOf(definition) === keyOf(name));
  }

  /** The last version of that id, removed or not. */
  latest(id: number): Definition | undefined {
    return this.#versions.get(id)?.at(-1);
  }

  get graph(): DependencyGraph<Definition> {
    this.#graph ??= new DependencyGraph(this.everything(), {
      keyOf: ({ id }) => String(id),
      needsOf: ({ needs }) => needs.map(String),
      labelOf: (definition) => this.label(definition),
    });
    return this.#graph;
  }

  /** The current version of each, in order of name. */
  everything(): Definition[] {
    this.#sorted ??= [...this.#byName].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, definition]) => definition);
    return [...this.#sorted];
  }

  all<Spec>(kind: Kind<Spec>): Definition<Spec>[] {
    return this.everything().filter((definition) => isA(kind, definition));
  }

  /** Oldest first. */
  versions<Spec>(of: Pick<Definition<Spec>, "id" | "spec">): Definition<Spec>[] {
    return (this.#versions.get(of.id) ?? []) as Definition<Spec>[];
  }

  byId<Spec>(kind: Kind<Spec>, id: number): Definition<Spec> {
    const definition = this.latest(id);
    return required(isA(kind, definition) ? definition : undefined, `${kind.name} ${id}`);
  }

  named(name: QualifiedName): Definition | undefined {
    return this.#byName.get(keyOf(name));
  }

  /** @throws {AlmanacError} `NOT_FOUND`, with the closest names. */
  find<Spec>(kind: Kind<Spec>, written: string): Definition<Spec> {
    const name = splitName(written, this.domain);
    const found = this.named(name);
    const other = found ? ` "${written}" is a ${found.kind}.` : this.removedNamed(kind, name) && " It was removed.";
    if (isA(kind, found)) return found;
    const labels = this.all(kind).map((definition) => this.label(definition));
    throw new AlmanacError(
      "NOT_FOUND",
      `There is no ${kind.name} "${written}".${other ?? didYouMean(written, labels)} See them with: almanac ${kind.command ?? kind.name} list`,
    );
  }

  /** The shortest name that finds it from this domain. */
  label({ domain, name }: QualifiedName): string {
    return sameName(domain, this.domain) ? name : `${domain}.${name}`;
  }

  /** Claims a name for a kind: gives the spelling that is stored, and what has the name now. */
  claim<Spec>(kind: Kind<Spec>, written: string): { name: QualifiedName; current: Definition<Spec> | undefined } {
    const wanted = splitName(written, this.domain);
    checkNewName(wanted);
    const current = this.named(wanted);
    const taken = current?.kind;
    if (isA(kind, current)) return { name: { domain: current.domain, name: current.name }, current };
    if (taken !== undefined) {
      throw new AlmanacError(
        "ALREADY_EXISTS",
        `"${written}" is the name of ${/^[aeiou]/.test(taken) ? "an" : "a"} ${taken}, and SQL could not tell the two apart. Give the ${kind.name} another name.`,
      );
    }
    const domain = this.#history.find((other) => sameName(other.domain, wanted.domain))?.domain ?? wanted.domain;
    return { name: { domain, name: wanted.name }, current: undefined };
  }

  /** The next version of a name, not yet saved; or its current version, when that already says the same. */
  draft<Spec>(kind: Kind<Spec>, name: QualifiedName, fresh: Spec, needed: Iterable<number>): Definition<Spec> {
    const spec = JSON.parse(JSON.stringify(fresh)) as Spec;
    const needs = [...new Set(needed)].toSorted((a, b) => a - b);
    const current = this.named(name);
    if (isA(kind, current) && isDeepStrictEqual([current.spec, current.needs], [spec, needs])) return current;
    const removed = current ? undefined : this.removedNamed(kind, name);
    const last = current ?? removed;
    const id = last?.id ?? this.#history.reduce((most, other) => Math.max(most, other.id), 0) + 1;
    const version = (last?.version ?? 0) + 1;
    const unsaved = { step: UNSAVED, committedAt: "", ...(removed && { followsRemoval: true as const }) };
    return { domain: name.domain, name: name.name, id, version, kind: kind.name, needs, spec, ...unsaved };
  }
}

export function isDraft(definition: Definition): boolean {
  return definition.step === UNSAVED;
}

/** Does nothing for a definition that is saved already. */
export async function saveDefinition(db: Session, definition: Definition): Promise<void> {
  if (!isDraft(definition)) return;
  const { id, version, kind, domain, name, needs, spec } = definition;
  const { step } = await recordStep(db, { action: "define", objectId: id });
  const json = { needs: JSON.stringify(needs), spec: JSON.stringify(spec) };
  await db.execute(DEFINITIONS.insert({ object_id: id, version, step, kind, domain, name, ...json }));
}

/** Changes a stored version in place, which only a purge may do. */
export function rewriteSpec({ id, version, spec }: Definition): Sql {
  return sql`update ${DEFINITIONS} set spec = ${JSON.stringify(spec)} where object_id = ${id} and version = ${version}`;
}
