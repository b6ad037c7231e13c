import { groupBy } from "../../../../kernel/collections.ts";
import { fold, quoteList, sameName } from "../../../../kernel/text.ts";
import { readCondition, type Truncation } from "../../../engines/plans/condition.ts";
import { everyStep, type PlanStep } from "../../../engines/plans/plan.ts";
import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { isWithin, textOf } from "../../../sql/phrases/edit.ts";
import { everyPhrase, type Phrase, spanOf } from "../../../sql/phrases/phrase.ts";
import { conjunctsOf, ownPhrases } from "../../../sql/phrases/terms.ts";
import { spellRows } from "../lines.ts";
import type { Sites } from "../sites.ts";
import { rowsOf } from "../steps.ts";
import { type Case, type Found, severityOf } from "./finding.ts";

/** A table that gives fewer costs nothing to read again. */
const SCANNED_ROWS = 1000;

/** In PostgreSQL's units: far more than looking a few rows up. */
const LONG_INDEX_SCAN = 200;

const isFullScan = ({ kind, access }: PlanStep): boolean => kind === "scan" && access === "full";

/** Two reads are natural in a self-join, or to compare rows with a total. Two summaries could be one. */
function couldShareAPass({ blocks }: Sites, places: readonly Source[]): boolean {
  const around = new Set(places.map(({ phrase }) => blocks.around(phrase)[0]));
  const groupings = new Set([...around].map((block) => ownPhrases(block?.groups, "column").length));
  const areSummaries =
    around.size === 2 &&
    groupings.size === 1 &&
    [...around].every((block) => block?.isGrouped && block.sources.length === 1);
  return around.size > 2 || areSummaries;
}

export function repeatedScans({ steps, sites }: Case): Found[] {
  // Teradata names a table by its alias, which only the SQL can undo.
  const tableOf = (scan: PlanStep): string => {
    const [place] = sites?.tablesOf(scan) ?? [];
    return fold(place && sameName(place.name, scan.table ?? "") ? (place.path.at(-1) ?? "") : (scan.table ?? ""));
  };
  return [...groupBy(steps.filter(isFullScan), tableOf)].flatMap(([table, scans]): Found[] => {
    const sizes = scans.map(rowsOf);
    if (scans.length < (sites ? 2 : 3) || sizes.every((rows) => rows !== undefined && rows < SCANNED_ROWS)) return [];
    const named = new Set(scans.flatMap((scan) => sites?.tablesOf(scan) ?? []));
    const places = sites?.tables.filter((place) => named.has(place)) ?? [];
    if (sites && !couldShareAPass(sites, places)) return [];
    const rows = sizes.reduce<number>((total, size) => total + (size ?? 0), 0);
    return [
      {
        id: "repeated-scan",
        severity: severityOf(rows || undefined),
        steps: scans,
        span: places[1] && spanOf(places[1].phrase),
        evidence: `"${table}" is read in full ${scans.length} times${rows > 0 ? `, for ${spellRows(rows)} in all` : ""}.`,
        remedy:
          "Read it once: one GROUP BY with conditional aggregates, such as sum(case when … then x end), or window functions.",
      },
    ];
  });
}

/** The subqueries that name a column of a query around them. */
function correlatedBlocks({ blocks }: Sites): Block[] {
  const reachesOut = ({ select }: Block, column: Phrase): boolean => {
    const source = blocks.sourceOf(column);
    return source !== undefined && !isWithin(source.phrase, select);
  };
  const found = blocks.all.filter((block) => everyPhrase(block.select, "column").some((one) => reachesOut(block, one)));
  return found.toSorted((a, b) => spanOf(a.select)[0] - spanOf(b.select)[0]);
}

function readsMuch(step: PlanStep): boolean {
  return isFullScan(step) || step.kind === "reuse" || (step.kind === "scan" && (step.cost ?? 0) >= LONG_INDEX_SCAN);
}

export function perRowSubqueries({ plan, steps, sites }: Case): Found[] {
  const unclaimed = new Set(sites ? correlatedBlocks(sites) : []);
  // DuckDB answers an equality for all rows at once, with one hash join.
  const isCostly = ({ select }: Block): boolean => plan.engine !== "duckdb" || !sites || comparesOutward(sites, select);
  return steps.flatMap((step): Found[] => {
    const scans = step.perRow ? everyStep([step]).filter(readsMuch) : [];
    if (scans.length === 0) return [];
    const reader = steps.find(({ inputs }) => inputs.includes(step));
    const [outer] =
      plan.engine === "duckdb" ? step.inputs : reader?.kind === "scan" ? [reader] : (reader?.inputs ?? []);
    const times = step.actual?.loops ?? (outer && outer !== step ? rowsOf(outer) : undefined);
    const block = [...unclaimed].find((one) => isCostly(one) && scans.some((scan) => sites?.feeds(one.select, scan)));
    if ((times !== undefined && times <= 1) || (sites && !block)) return [];
    if (block) unclaimed.delete(block);

    const tables = quoteList([...new Set(scans.flatMap(({ table }) => table ?? []))]) || "a WITH query";
    const each = times === undefined ? "each row" : `each of ${spellRows(times)}`;
    const read = Math.max(...scans.map((scan) => rowsOf(scan) ?? 0), SCANNED_ROWS);
    return [
      {
        id: "per-row-subquery",
        severity: severityOf(times && times * read),
        steps: [step],
        span: block && spanOf(block.select),
        evidence:
          plan.engine === "duckdb"
            ? `The subquery is no plain join: it is matched against the values of ${each} around it, and reads ${tables}.`
            : `The subquery reads ${tables} again for ${each} around it.`,
        remedy: "Compute it once for all keys with GROUP BY and join that, or use a window function.",
      },
    ];
  });
}

/** Whether a subquery uses a column from around it in anything but an equality. */
function comparesOutward({ blocks, text }: Sites, select: Phrase): boolean {
  const conditions = blocks.all.flatMap((block) => (isWithin(block.select, select) ? conjunctsOf(block.where) : []));
  const equalities = conditions.filter((condition) => readCondition(textOf(text, condition)).keyed);
  return everyPhrase(select, "column").some((column) => {
    const source = blocks.sourceOf(column);
    return source && !isWithin(source.phrase, select) && !equalities.some((equality) => isWithin(column, equality));
  });
}

const BARE_FILTERS: Readonly<Record<Truncation, (name: string) => string>> = {
  period: (name) => `a range: ${name} >= the period's start and ${name} < the next one's`,
  distance: (name) => `a time, and do the arithmetic on the other side: ${name} >= that time less the interval`,
  prefix: (name) => `a pattern: ${name} like 'the start%'`,
};

export function unpushedFilters({ steps, sites }: Case): Found[] {
  const conditions = sites?.blocks.all.flatMap(({ where, sources }) =>
    [where, ...sources.map(({ on }) => on)]
      .flatMap((clause) => conjunctsOf(clause))
      .map((phrase) => ({
        phrase,
        sources,
        ...readCondition(textOf(sites.text, phrase)),
      })),
  );
  return steps.flatMap((step) => {
    const [scan] = step.kind === "filter" ? step.inputs : [step];
    if (!scan || !isFullScan(scan)) return [];
    return (step.filter?.truncated ?? []).flatMap(({ name, to }): Found[] => {
      const written = conditions?.filter(
        ({ columns, truncated, sources }) =>
          columns.length === 1 &&
          truncated.some((column) => sameName(column.name, name)) &&
          sources.some(({ phrase }) => sites?.feeds(phrase, scan)),
      );
      return (written ?? [undefined]).map((condition) => ({
        id: "unpushed-filter",
        severity: "medium",
        steps: [step],
        span: condition && spanOf(condition.phrase),
        evidence: `"${scan.table}" is read in full, and a function of "${name}" is computed for each row. No index, partition or block of rows can be skipped by it.`,
        remedy: `Compare the bare column with ${BARE_FILTERS[to](name)}.`,
      }));
    });
  });
}
