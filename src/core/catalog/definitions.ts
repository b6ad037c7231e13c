import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../kernel/collections.ts";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { DependencyGraph } from "../../kernel/graph.ts";
import { didYouMean, fold, sameName } from "../../kernel/text.ts";
import type { Session } from "../engines/engine.ts";
import { sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import { checkNewName, type QualifiedName, splitName } from "./names.ts";
import { recordStep, STEPS, type Step } from "./steps.ts";
import { CatalogTable } from "./tables.ts";

/** Every version of every named thing. What a `spec` holds is the business of the module that owns its kind. */
export const DEFINITIONS = new CatalogTable("definitions", {
  object_id: "integer",
  version: "integer",
  step: "integer",
  kind: "text",
  domain: "text",
  name: "text",
  needs: "text",
  spec: "text",
});

export interface Definition<Spec = unknown> extends QualifiedName, Step {
  readonly id: number;
  readonly version: number;
  readonly kind: string;
  /** The ids of the definitions that it reads. */
  readonly needs: readonly number[];
  readonly spec: Spec;
}

/** Ties the name of a kind to the type of its spec. */
export interface Kind<Spec> {
  readonly name: string;
  readonly spec?: Spec;
}

export function isA<Spec>(kind: Kind<Spec>, definition: Definition | undefined): definition is Definition<Spec> {
  return definition?.kind === kind.name;
}

const keyOf = ({ domain, name }: QualifiedName): string => fold(`${domain}.${name}`);

/** The definitions as they stood at one moment, seen from one domain. It never changes: `with` makes another. */
export class Definitions {
  /** The domain of names that give none. */
  readonly domain: string;
  readonly #history: readonly Definition[];
  readonly #versions: Map<number, Definition[]>;
  readonly #byName = new Map<string, Definition>();
  #graph: DependencyGraph<Definition> | undefined;

  static async load(db: Session, domain: string): Promise<Definitions> {
    const rows = await selectRows<Omit<Definition<string>, "needs"> & { needs: string }>(
      db,
      sql`select d.object_id as id, d.version, d.step, s.committed_at as "committedAt", d.kind, d.domain, d.name, d.needs, d.spec
        from ${DEFINITIONS} d join ${STEPS} s on s.step = d.step order by d.step`,
    );
    const parse = (row: (typeof rows)[number]): Definition => ({
      ...row,
      needs: JSON.parse(row.needs) as number[],
      spec: JSON.parse(row.spec),
    });
    return new Definitions(rows.map(parse), domain);
  }

  private constructor(history: readonly Definition[], domain: string) {
    this.domain = domain;
    this.#history = history;
    this.#versions = groupBy(history, ({ id }) => id);
    for (const definition of history) this.#byName.set(keyOf(definition), definition);
  }

  with(draft: Definition): Definitions {
    return this.#history.includes(draft) ? this : new Definitions([...this.#history, draft], this.domain);
  }

  /** As they stood after that step. */
  asOf(step: number): Definitions {
    const known = this.#history.filter((definition) => definition.step <= step);
    return known.length === this.#history.length ? this : new Definitions(known, this.domain);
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
    return [...this.#byName].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, definition]) => definition);
  }

  all<Spec>(kind: Kind<Spec>): Definition<Spec>[] {
    return this.everything().filter((definition) => isA(kind, definition));
  }

  /** Oldest first. */
  versions<Spec>(of: Pick<Definition<Spec>, "id" | "spec">): Definition<Spec>[] {
    return (this.#versions.get(of.id) ?? []) as Definition<Spec>[];
  }

  byId<Spec>(kind: Kind<Spec>, id: number): Definition<Spec> {
    const definition = this.#versions.get(id)?.at(-1);
    return required(isA(kind, definition) ? definition : undefined, `${kind.name} ${id}`);
  }

  named(name: QualifiedName): Definition | undefined {
    return this.#byName.get(keyOf(name));
  }

  /** @throws {AlmanacError} `NOT_FOUND`, with the closest names. */
  find<Spec>(kind: Kind<Spec>, written: string): Definition<Spec> {
    const found = this.named(splitName(written, this.domain));
    const other = found && ` "${written}" is a ${found.kind}.`;
    if (isA(kind, found)) return found;
    const labels = this.all(kind).map((definition) => this.label(definition));
    throw new AlmanacError(
      "NOT_FOUND",
      `There is no ${kind.name} "${written}".${other ?? didYouMean(written, labels)} See them with: almanac ${kind.name} list`,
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
        `"${written}" is the name of a ${taken}, and SQL could not tell the two apart. Give the ${kind.name} another name.`,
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
    const id = current?.id ?? this.#history.reduce((most, other) => Math.max(most, other.id), 0) + 1;
    const version = (current?.version ?? 0) + 1;
    const unsaved = { step: Number.POSITIVE_INFINITY, committedAt: "" };
    return { domain: name.domain, name: name.name, id, version, kind: kind.name, needs, spec, ...unsaved };
  }
}

export function isDraft(definition: Definition): boolean {
  return definition.step === Number.POSITIVE_INFINITY;
}

/** Does nothing for a definition that is saved already. */
export async function saveDefinition(db: Session, definition: Definition): Promise<void> {
  if (!isDraft(definition)) return;
  const { id, version, kind, domain, name, needs, spec } = definition;
  const { step } = await recordStep(db, { action: "define", objectId: id });
  const json = { needs: JSON.stringify(needs), spec: JSON.stringify(spec) };
  await db.execute(DEFINITIONS.insert({ object_id: id, version, step, kind, domain, name, ...json }));
}
