import { doubleQuoted, fold, sameName } from "../../../../kernel/text.ts";
import type { Span } from "../../../engines/engine.ts";
import type { PlanStep } from "../../../engines/plans/plan.ts";
import { spanOf } from "../../../sql/phrases/phrase.ts";
import { spellRows } from "../lines.ts";
import type { Sites } from "../sites.ts";
import { ownNames } from "../steps.ts";
import type { Case, Found } from "./finding.ts";

/** Below this many, any plan is quick. */
const MATTERS_FROM_ROWS = 10_000;
const MISJUDGED_TIMES = 10;
const REMEDY = "Take the statistics, and explain the query again.";

const quoted = (...names: readonly (string | undefined)[]): string =>
  names.flatMap((name) => (name ? doubleQuoted(name) : [])).join(".");

function placeOf(
  scan: PlanStep,
  sites: Sites | undefined,
): { span: Span | undefined; target: string; isHistory: boolean } {
  const [source] = sites?.tablesOf(scan) ?? [];
  const { tables = [], histories = [] } = (source && sites?.originOf(source)) ?? {};
  const stored = tables.length === 1 ? tables[0] : tables.find(({ name }) => sameName(name, scan.table ?? ""));
  const written = scan.view === undefined ? (source?.path ?? []) : [];
  const path = written.length > 1 ? written : [scan.schema, written[0] ?? scan.table];
  return {
    span: source && spanOf(source.phrase),
    target: stored?.spelled ?? quoted(...path),
    isHistory: !stored && histories.length > 0,
  };
}

/** What the database's own catalog says of the tables. */
export function recordedStatistics({ steps, sites, origins }: Case): Found[] {
  return origins.flatMap((origin) =>
    origin.tables.flatMap(({ name, statistics, analysis }): Found[] => {
      if (statistics !== "missing" && statistics !== "stale") return [];
      const source = sites?.tables.find((one) => sites.originOf(one) === origin);
      const evidence =
        statistics === "missing"
          ? `The database has no statistics on "${name}", so its estimates are guesses.`
          : `"${name}" has grown or shrunk by more than a quarter since its statistics were taken.`;
      const scans = steps.filter((step) => ownNames(step).includes(fold(name)));
      const span = source && spanOf(source.phrase);
      return [
        {
          id: `${statistics}-statistics`,
          severity: "medium",
          steps: scans,
          span,
          evidence,
          remedy: REMEDY,
          statements: [...analysis],
        },
      ];
    }),
  );
}

/** Teradata's "no confidence" passes on to later steps, so only the step where it begins is at fault. */
export function unconfidentSteps({ steps, sites, origins }: Case): Found[] {
  return steps.flatMap((step) => {
    const { confidence, rows = 0, inputs, join } = step;
    if (confidence !== "no" || rows < MATTERS_FROM_ROWS || (step.kind !== "scan" && !join)) return [];
    if (inputs.some((input) => (input.origin ?? input).confidence === "no")) return [];
    const scans = step.kind === "scan" ? [step] : inputs.filter(({ kind, number }) => kind === "scan" && !number);
    return scans.flatMap((scan): Found[] => {
      const { span, target, isHistory } = placeOf(scan, sites);
      const { columns = [], truncated = [] } = scan.filter ?? {};
      const joined = join?.condition?.columns.filter(({ table = "" }) => sameName(table, scan.table ?? "")) ?? [];
      const hidden = truncated.map(({ name }) => name);
      const names = new Set([...columns, ...joined].map(({ name }) => name).filter((name) => !hidden.includes(name)));
      // No statistics on a column help an estimate through a function of it.
      if (isHistory || (origins.length > 0 && sites && !span) || (names.size === 0 && hidden.length > 0)) return [];
      const listed = [...names].map((name) => `column (${quoted(name)})`).join(", ");
      return [
        {
          id: "missing-statistics",
          severity: "medium",
          steps: [step],
          span,
          evidence: `The estimate of ${spellRows(rows)} from "${scan.table}" has no confidence.`,
          remedy: span ? REMEDY : `${REMEDY} If "${scan.table}" is an alias, put its table in its place.`,
          statements: [
            listed ? `collect statistics ${listed} on ${target};` : `collect summary statistics on ${target};`,
          ],
        },
      ];
    });
  });
}

export function wantedStatistics({ plan, sites }: Case): Found[] {
  return (plan.wanted ?? []).map(({ schema, table, columns }) => ({
    id: "missing-statistics",
    severity: "medium",
    steps: [],
    span: placeOf({ kind: "scan", operation: "", table, inputs: [] }, sites).span,
    evidence: `The planner asks for statistics on "${table}".`,
    remedy: REMEDY,
    statements: [
      `collect statistics column (${columns.map((name) => quoted(name)).join(", ")}) on ${quoted(schema, table)};`,
    ],
  }));
}

/** With no filter to misjudge, only old statistics explain so many more rows than were expected. */
export function misjudgedScans({ plan, steps, sites }: Case): Found[] {
  return steps.flatMap((step): Found[] => {
    const { kind, filter, rows, actual, table } = step;
    if (plan.engine !== "postgres" || kind !== "scan" || table === undefined || filter || !actual || rows === undefined)
      return [];
    if (actual.rows < Math.max(MATTERS_FROM_ROWS, rows * MISJUDGED_TIMES)) return [];
    const { span, target, isHistory } = placeOf(step, sites);
    const evidence = `"${table}" gave ${spellRows(actual.rows)} where ${spellRows(rows)} were expected.`;
    const statements = [`analyze ${target};`];
    return isHistory
      ? []
      : [{ id: "stale-statistics", severity: "medium", steps: [step], span, evidence, remedy: REMEDY, statements }];
  });
}
