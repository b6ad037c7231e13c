import { groupBy } from "../../../../kernel/collections.ts";
import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { type Edit, insertAfter, insertBefore, replace } from "../../../sql/phrases/edit.ts";
import type { Phrase } from "../../../sql/phrases/phrase.ts";
import { bare, conjunctsOf, ownPhrases } from "../../../sql/phrases/terms.ts";
import { asConjunct } from "../clause-edits.ts";
import { groupKeysOf } from "../know/keys.ts";
import { appendJoins, fixStars, isInside } from "./clauses.ts";
import { atFirst, type Draft, type Step, selectText } from "./draft.ts";
import {
  isAskedPerGroup,
  isCorrelated,
  isPick,
  isSummary,
  type Lookup,
  lookupsOf,
  operand,
  type Pick,
  type Summary,
} from "./lookups.ts";
import {
  type Aggregate,
  fromParts,
  hasParts,
  ignoresRepeats,
  type Measure,
  measureText,
  orEmpty,
  restricted,
  stemOf,
  toMeasure,
} from "./measures.ts";
import { keyStem, Outputs, sharedFilter } from "./scan.ts";

/** A subquery with at most one row for each outer row, which answers some lookups. */
interface Answers {
  readonly query: string;
  readonly on: readonly string[];
  readonly edits: readonly Edit[];
}

type Some<T> = readonly [T, ...T[]];

/** Answers the subqueries of a block from joined subqueries: one for all those that find their rows in the same way. */
export const groupLookups: Step = (draft) =>
  atFirst(draft.blocks.all.toReversed(), async (outer) => {
    const lookups = lookupsOf(draft, outer).filter((lookup) => isAnswerable(draft, lookup));
    const [joins, edits]: [string[], Edit[]] = [[], []];
    for (const [first, ...others] of groupBy(lookups, (lookup) => kindOf(draft, lookup)).values()) {
      if (!first || (!isCorrelated(first) && others.length === 0)) continue;
      const name = draft.fresh(isPick(first) ? "picked" : "totals");
      const isAsOf = isPick(first) && first.bounds.length > 0;
      const answers = isPick(first)
        ? (isAsOf ? nearest : ranked)(draft, name, [first, ...others.filter(isPick)])
        : await summarized(draft, name, [first, ...others.filter(isSummary)]);
      const on = [...answers.on, ...first.gates.map((gate) => asConjunct(gate, draft.write(gate)))];
      const join = !outer.from && joins.length === 0 ? "from" : on.length > 0 ? "left join" : "cross join";
      const text = `\n${isAsOf ? "asof " : ""}${join} (${answers.query}) as ${name}${on.length > 0 ? ` on ${on.join(" and ")}` : ""}`;
      const user = joinThatAsks(first);
      if (user) edits.push(insertBefore(user.span, `${text.trimStart()}\n`));
      else joins.push(text);
      edits.push(...answers.edits);
    }
    const stars = edits.length > 0 && (await fixStars(draft, outer));
    const added = outer.from
      ? appendJoins(outer, joins)
      : [insertAfter(outer.items.at(-1)?.phrase ?? outer.select, joins.join(""))];
    return stars ? [...stars, ...edits, ...added] : undefined;
  });

export function isAnswerable(draft: Draft, lookup: Lookup, isRegrouped = false): boolean {
  const { bounds, tangled, outer, phrase } = lookup;
  if (isInside(phrase, [outer.from]) && !canPrecedeJoin(draft, lookup)) return false;
  if (!isRegrouped && isAskedPerGroup(draft, lookup)) return false;
  if (!isCorrelated(lookup))
    return (
      isSummary(lookup) &&
      isInside(
        phrase,
        outer.items.map((item) => item.phrase),
      )
    );
  if (bounds.length + tangled.length === 0) return true;
  // With nothing to look rows up by, a join compares as many pairs as the subquery did.
  if (lookup.keys.length + bounds.length === 0) return false;
  if (isPick(lookup)) return draft.dialect.name === "duckdb" && picksNearest(lookup);
  return lookup.aggregates.every((one) => hasParts(one) || ignoresRepeats(one));
}

/** The FROM item in whose ON condition it stands. */
const joinThatAsks = ({ outer, phrase }: Lookup): Source | undefined =>
  outer.sources.find(({ on }) => isInside(phrase, [on]));

/** Whether it reads just one table, all of whose rows are there before the join that asks it. */
function canPrecedeJoin(draft: Draft, lookup: Lookup): boolean {
  const { sources } = lookup.outer;
  const user = joinThatAsks(lookup);
  const [read, other] = draft.sourcesIn(lookup.phrase) ?? [];
  if (!user || !read || other || sources.slice(1).some(({ join }) => join === "from")) return false;
  return sources.slice(0, sources.indexOf(user)).includes(read) && !draft.blocks.isNullable(read);
}

/** Whether it picks the row that is closest to its one bound, as an ASOF join does. */
function picksNearest({ scan, bounds, tangled, gates, order: [key], position, block }: Pick): boolean {
  const [bound, other] = bounds;
  if (!bound || !key || other || tangled.length + gates.length > 0 || position > 1 || block.isGrouped) return false;
  const isToward = bound.operator !== "<>" && key.direction.includes("desc") === bound.operator.startsWith("<");
  return isToward && scan.keyOf(bound.inner) === scan.keyOf(key.value);
}

/** Equal for lookups that one subquery can answer. */
function kindOf(draft: Draft, lookup: Lookup): string {
  const { scan, keys, bounds, tangled, gates, block } = lookup;
  const links = [...keys, ...bounds].map(({ inner, operator, outer }) => [
    scan.keyOf(inner),
    operator,
    scan.keyOf(outer),
  ]);
  const keysOf = (phrases: readonly Phrase[]): string[] => phrases.map((phrase) => scan.keyOf(phrase));
  const own = isPick(lookup)
    ? [
        lookup.filters.map(({ key }) => key),
        lookup.order.map(({ value, direction }) => scan.keyOf(value) + direction),
        lookup.position,
        keysOf([...(groupKeysOf(draft.blocks, block) ?? []), ...(block.having ? [block.having] : [])]),
      ]
    : bounds.length + tangled.length > 0 && lookup.aggregates.every(hasParts);
  return JSON.stringify([scan.key, links, keysOf(tangled), keysOf(gates), own, joinThatAsks(lookup)?.span]);
}

function ranked(draft: Draft, name: string, picks: Some<Pick>): Answers {
  const [{ scan, keys, filters, order, position, block }] = picks;
  const outputs = new Outputs(draft);
  const on = keys.map(
    ({ inner, outer }) => `${name}.${outputs.add(scan.write(inner), keyStem(inner))} = ${operand(draft, outer)}`,
  );
  const partition = outputs.values;
  const edits = picks.map((one) =>
    replace(one.phrase, `${name}.${outputs.add(one.scan.write(one.value), "picked_value")}`),
  );
  const sorted = order.map(({ value, direction }) => scan.write(value) + direction);
  const place = outputs.add(
    `row_number() over (partition by ${partition.join(", ")} order by ${sorted.join(", ")})`,
    "place",
  );
  const query = selectText({
    select: outputs.items,
    from: scan.from,
    where: filters.map(({ text }) => text),
    groups: block.groups ? [...partition, ...(groupKeysOf(draft.blocks, block) ?? []).map(scan.write)] : [],
    having: block.having && scan.write(block.having),
  });
  return { query, on: [...on, `${name}.${place} = ${position}`], edits };
}

function nearest(draft: Draft, name: string, picks: Some<Pick>): Answers {
  const [{ scan, keys, bounds, filters, order }] = picks;
  const outputs = new Outputs(draft);
  const on = [...keys, ...bounds].map(
    ({ inner, operator, outer }) =>
      `${name}.${outputs.add(scan.write(inner), keyStem(inner))} ${operator} ${operand(draft, outer)}`,
  );
  const ties = order.slice(1).map(({ value, direction }) => scan.write(value) + direction);
  const qualify = `\n  qualify row_number() over (partition by ${outputs.values.join(", ")} order by ${ties.join(", ")}) = 1`;
  const edits = picks.map((one) =>
    replace(one.phrase, `${name}.${outputs.add(one.scan.write(one.value), "picked_value")}`),
  );
  const query = selectText({ select: outputs.items, from: scan.from, where: filters.map(({ text }) => text) });
  return { query: ties.length > 0 ? query + qualify : query, on, edits };
}

async function summarized(draft: Draft, name: string, summaries: Some<Summary>): Promise<Answers> {
  const [{ scan, keys, bounds, tangled, block, outer }] = summaries;
  const { where, beyond } = sharedFilter(summaries.map(({ filters }) => filters));
  const results = new Outputs(draft);
  const answer = async (
    valueOf: (measure: Measure, aggregate: Aggregate, block: Block) => string | Promise<string>,
  ): Promise<Edit[]> => {
    const edits: Edit[] = [];
    for (const summary of summaries) {
      const values: string[] = [];
      for (const aggregate of summary.aggregates) {
        const measure = restricted(toMeasure(aggregate, summary.scan.write), beyond(summary.filters));
        const column = results.add(await valueOf(measure, aggregate, summary.block), stemOf(measure));
        values.push(orEmpty(aggregate, `${name}.${column}`));
      }
      edits.push(replace(summary.phrase, summary.finish(values)));
    }
    return edits;
  };
  const [groups, parts] = [new Outputs(draft), new Outputs(draft)];
  const inner = (more: string[] = []): string =>
    selectText({
      select: [...groups.items, ...parts.items],
      from: scan.from,
      where: [...where, ...more],
      groups: groups.values,
    });
  const linked = (links: Summary["keys"]): string[] =>
    links.map(
      (link) => `${name}.${groups.add(scan.write(link.inner), keyStem(link.inner))} = ${operand(draft, link.outer)}`,
    );

  if (bounds.length + tangled.length === 0) {
    const on = linked(keys);
    const edits = await answer(measureText);
    return {
      query: selectText({ select: [...groups.items, ...results.items], from: scan.from, where, groups: groups.values }),
      on,
      edits,
    };
  }

  const links = [...keys, ...bounds];
  const asked = draft.columnsFrom(outer.sources, ...links.map((link) => link.outer), ...tangled);
  const [bound] = bounds;
  let runs = bounds.length === 1 && tangled.length === 0 && bound?.operator !== "<>";
  runs &&= new Set(links.map((link) => scan.write(link.inner))).size === links.length;
  const isBound = (value: Phrase): boolean => bound !== undefined && draft.blocks.same(value, bound.inner);
  // Distinct values of the bound itself lie in different parts, so their counts add up.
  runs &&= summaries.every(({ aggregates }) =>
    aggregates.every((one) => hasParts(one) || (one.name === "count" && one.values.every(isBound))),
  );
  for (const link of links) {
    runs &&=
      (await draft.typeOf(draft.write(link.inner), block)) === (await draft.typeOf(draft.write(link.outer), outer));
  }

  if (runs && bound) {
    // The outer rows go among the inner ones, without values, so that a running total passes each of them.
    const on = linked(links);
    const partition = keys.length > 0 ? `partition by ${groups.names.slice(0, -1).join(", ")} ` : "";
    const order = `order by ${groups.names.at(-1)}${bound.operator.startsWith(">") ? " desc" : ""}`;
    const frame = `rows between unbounded preceding and ${bound.operator.endsWith("=") ? "current row" : "1 preceding"}`;
    const edits = await answer((measure, aggregate, own) =>
      fromParts(
        draft,
        own,
        aggregate,
        measure,
        (part, merge) => `${merge}(${merge}(${parts.measure(part)})) over (${partition}${order} ${frame})`,
      ),
    );
    const values = links.map((link) => draft.write(link.outer));
    const stops = selectText({
      select: [...values, ...parts.names.map(() => "null")],
      ...outerRows(draft, outer, asked),
      groups: values,
    });
    const from = `(${inner([`${operand(draft, bound.inner, scan.write(bound.inner))} is not null`])}\n  union all${stops}) as ${draft.fresh("steps")}`;
    return {
      query: selectText({ select: [...groups.names, ...results.items], from, groups: groups.names }),
      on,
      edits,
    };
  }

  // Both sides are made distinct before they are paired.
  const [left, right, domain] = [draft.fresh("asked"), draft.fresh("parts"), new Outputs(draft)];
  const columnOf = (column: Phrase): string => domain.add(draft.write(column), keyStem(column));
  const renames = asked.map((column) => replace(column, `${left}.${columnOf(column)}`));
  const grouped = (value: Phrase): string => `${right}.${groups.add(scan.write(value), keyStem(value))}`;
  const pairing = [
    ...links.map(
      (link) =>
        `${grouped(link.inner)} ${link.operator} ${operand(draft, link.outer, draft.write(link.outer, renames))}`,
    ),
    ...tangled.map((condition) => {
      const own = draft.columnsFrom(block.sources, condition).map((column) => replace(column, grouped(column)));
      return asConjunct(condition, draft.write(condition, [...renames, ...own]));
    }),
  ];
  const on = asked.map((column) => {
    const [a, b] = [`${name}.${columnOf(column)}`, draft.write(column)];
    const isNeverNull = links.some((link) => draft.blocks.same(link.outer, column));
    return isNeverNull ? `${a} = ${b}` : `(${a} = ${b} or ${a} is null and ${b} is null)`;
  });
  const edits = await answer((measure, aggregate, own) =>
    hasParts(measure)
      ? fromParts(draft, own, aggregate, measure, (part, merge) => `${merge}(${right}.${parts.measure(part)})`)
      : measureText({ ...measure, values: measure.values.map((value) => `${right}.${groups.add(value, "counted")}`) }),
  );
  const distinct = selectText({ select: domain.items, ...outerRows(draft, outer, asked), groups: domain.values });
  const from = `(${distinct}) as ${left}\njoin (${inner()}) as ${right} on ${pairing.join(" and ")}`;
  return {
    query: selectText({ select: [...domain.names, ...results.items], from, groups: domain.names }),
    on: [...new Set(on)],
    edits,
  };
}

/** Rows that hold at least every value that the block's rows have in these columns. */
function outerRows(draft: Draft, outer: Block, columns: readonly Phrase[]): { from: string; where: string[] } {
  const [only, other] = draft.sourcesIn(...columns) ?? [];
  const lone = only && !other && !draft.blocks.isNullable(only) ? only : undefined;
  const sources = lone ? [lone] : outer.sources;
  const where = conjunctsOf(outer.where).filter(
    (one) =>
      ownPhrases(bare(one), "nested").length === 0 && draft.sourcesIn(one)?.every((source) => sources.includes(source)),
  );
  return {
    from: lone ? draft.write(lone.phrase) : draft.write(outer.from ?? outer.select).replace(/^from\s*/i, ""),
    where: where.map((one) => asConjunct(one, draft.write(one))),
  };
}
