import { fold, sameName } from "../../../kernel/text.ts";
import type { Span } from "../../engines/engine.ts";
import { everyStep, type PlanStep } from "../../engines/plans/plan.ts";
import { type Block, Blocks, type Source } from "../../sql/phrases/blocks.ts";
import { isWithin } from "../../sql/phrases/edit.ts";
import { type Phrase, spanOf } from "../../sql/phrases/phrase.ts";
import { columnName, comparisonsIn, conjunctsOf, ownPhrases } from "../../sql/phrases/terms.ts";
import { factsNamed } from "../facts.ts";
import type { Origin } from "./origins.ts";
import { namesUnder, ownNames } from "./steps.ts";

/** A FROM item, as it is joined to those before it. */
export interface JoinSite {
  readonly source: Source;
  readonly earlier: readonly Source[];
  readonly span: Span;
  /** Whether equalities tie it to one of them. */
  readonly isKeyed: boolean;
  /** Whether one side is known to have at most one row for each row of the other. */
  readonly isToOne: boolean;
}

/** Two sources, and the column of the first that a condition says is equal to a value of the second. */
type Tie = readonly [Source, Source, string];

const overlap = (a: ReadonlySet<string>, b: ReadonlySet<string>): number => [...a].filter((name) => b.has(name)).length;

/** Finds where in the user's own SQL a step comes from. Plans keep no positions, so it goes by the tables read. */
export class Sites {
  readonly text: string;
  readonly blocks: Blocks;
  /** The FROM items that are neither subqueries nor names from WITH, in the order of the text. */
  readonly tables: readonly Source[];
  readonly #origins: readonly Origin[];
  readonly #joins: readonly JoinSite[];
  readonly #names = new Map<Phrase, ReadonlySet<string>>();

  /** @param origins - None for a pasted plan, whose tables need not be in this database. */
  constructor(text: string, root: Phrase, origins: readonly Origin[]) {
    this.text = text;
    this.#origins = origins;
    this.blocks = new Blocks(root, (path) => factsNamed(origins, path)?.columns.map(({ name }) => name));
    this.tables = this.blocks.all
      .flatMap(({ sources }) => sources.filter((source) => source.path.length > 0 && !this.blocks.queryOf(source)))
      .toSorted((a, b) => a.span[0] - b.span[0]);
    this.#joins = this.blocks.all.flatMap((block) => this.#joinsIn(block));
  }

  originOf({ path }: Source): Origin | undefined {
    const found = factsNamed(this.#origins, path);
    return this.#origins.find((origin) => origin === found);
  }

  /** All that a plan may call the tables that a part of the query reads, also through WITH. */
  namesIn(phrase: Phrase): ReadonlySet<string> {
    const known = this.#names.get(phrase);
    if (known) return known;
    const names = new Set<string>();
    // A recursive query meets itself here.
    this.#names.set(phrase, names);
    for (const source of this.blocks.all.flatMap(({ sources }) => sources)) {
      if (source.path.length === 0 || !isWithin(source.phrase, phrase)) continue;
      const query = this.blocks.queryOf(source);
      const own = [source.name, source.path.at(-1) ?? "", ...(this.originOf(source)?.names ?? [])];
      for (const name of query ? this.namesIn(query) : own) names.add(fold(name));
    }
    return names;
  }

  feeds(phrase: Phrase, step: PlanStep): boolean {
    return overlap(this.namesIn(phrase), namesUnder(step)) > 0;
  }

  /** The places that name the table which a step scans. One whose alias the plan gives comes first. */
  tablesOf(scan: PlanStep): Source[] {
    const named = this.tables.filter(({ phrase }) => ownNames(scan).some((name) => this.namesIn(phrase).has(name)));
    const isAliased = ({ name }: Source): number => Number(name === fold(scan.alias ?? scan.table ?? ""));
    return named.toSorted((a, b) => isAliased(b) - isAliased(a));
  }

  /** The joins that could be this step, the likeliest first. */
  joinsOf({ inputs: [left, right] }: PlanStep): JoinSite[] {
    if (!left || !right) return [];
    const fit = ({ source, earlier }: JoinSite, one: PlanStep, other: PlanStep): number => {
      const meets = earlier.some(({ phrase }) => this.feeds(phrase, other));
      return meets ? overlap(this.namesIn(source.phrase), namesUnder(one)) / (namesUnder(one).size || 1) : 0;
    };
    return this.#joins
      .map((site) => ({ site, score: Math.max(fit(site, left, right), fit(site, right, left)) }))
      .filter(({ score }) => score > 0)
      .toSorted((a, b) => b.score - a.score)
      .map(({ site }) => site);
  }

  /** The view, or source with SQL of its own, that all of a step's tables are under. Histories are ours to read. */
  viewOf(step: PlanStep): Span | undefined {
    const view = this.tables.find((source) => {
      const { isView = false, tables = [] } = this.originOf(source) ?? {};
      const isNamed = everyStep([step]).some((one) => sameName(one.view ?? "", source.path.at(-1) ?? ""));
      const names = isNamed ? this.namesIn(source.phrase) : new Set(tables.map(({ name }) => fold(name)));
      return (isView || isNamed) && step.inputs.every((input) => overlap(names, namesUnder(input)) > 0);
    });
    return view && spanOf(view.phrase);
  }

  /** Whether a join without a place is none of the user's. In a pasted plan it may be inside a view that is not known. */
  accountsFor({ inputs }: PlanStep): boolean {
    return this.#origins.length > 0 || inputs.every((input) => this.feeds(this.blocks.root, input));
  }

  #joinsIn({ sources, where }: Block): JoinSite[] {
    const conditions = [where, ...sources.map(({ on }) => on)].flatMap((condition) => conjunctsOf(condition));
    const ties = conditions.flatMap((condition) => this.#tiesIn(condition));
    return sources.slice(1).map((source, at) => {
      const earlier = sources.slice(0, at + 1);
      const tied = new Set([source]);
      for (const one of tied) for (const [from, to] of ties) if (from === one) tied.add(to);
      const isKeyed = source.using.length > 0 || earlier.some((other) => tied.has(other)) || this.#mayTie(source.on);
      const keyOf = (side: Source, others: readonly Source[]): string[] => [
        ...source.using,
        ...ties.flatMap(([from, to, column]) => (from === side && others.includes(to) ? column : [])),
      ];
      const isToOne =
        this.#isUnique(source, keyOf(source, earlier)) ||
        earlier.every((one) => this.#isUnique(one, keyOf(one, [source])));
      const start = source.join === "from" ? spanOf(source.phrase)[0] : source.span[0];
      return { source, earlier, span: [start, source.span[1]], isKeyed, isToOne };
    });
  }

  #equalities(condition: Phrase): (readonly [Phrase, Phrase])[] {
    return comparisonsIn(condition).flatMap(({ left, operator, right }) => {
      const [[one], [other]] = [ownPhrases(left, "column"), ownPhrases(right, "column")];
      return operator === "=" && one && other ? [[one, other] as const] : [];
    });
  }

  #tiesIn(condition: Phrase): Tie[] {
    return this.#equalities(condition).flatMap(([one, other]) => {
      const [from, to] = [this.blocks.sourceOf(one), this.blocks.sourceOf(other)];
      return from && to && from !== to ? [[from, to, columnName(one)] as const] : [];
    });
  }

  /** An equality of columns whose tables are not known. */
  #mayTie(on: Phrase | undefined): boolean {
    return conjunctsOf(on).some((part) => this.#equalities(part).some(([column]) => !this.blocks.sourceOf(column)));
  }

  /** Whether these columns tell its rows apart, by a declared key or by its GROUP BY. */
  #isUnique(source: Source, columns: readonly string[]): boolean {
    const block = this.blocks.blockOf(this.blocks.queryOf(source));
    if (!block)
      return (
        this.originOf(source)?.uniqueKeys.some((key) => key.every((name) => columns.includes(fold(name)))) ?? false
      );
    if (!block.isGrouped) return !block.from;
    const groups = ownPhrases(block.groups, "column");
    return !block.groups || (groups.length > 0 && groups.every((column) => columns.includes(columnName(column))));
  }
}
