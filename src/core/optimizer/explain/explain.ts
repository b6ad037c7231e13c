import { uniqueBy } from "../../../kernel/collections.ts";
import { formatInstant } from "../../../kernel/time.ts";
import type { Dialect, EngineName } from "../../engines/dialect.ts";
import { everyStep, type Plan, type PlanOptions, planCost } from "../../engines/plans/plan.ts";
import { everyPhrase, type Phrase } from "../../sql/phrases/phrase.ts";
import { readPostgresLike } from "../../sql/phrases/postgres-queries.ts";
import { readPhrases } from "../../sql/phrases/read.ts";
import type { Subject } from "../subject.ts";
import type { Explanation } from "./explanation.ts";
import { findingsOf } from "./findings/findings.ts";
import { planLines } from "./lines.ts";
import { type Origin, originsOf } from "./origins.ts";
import { readPastedPlan } from "./pasted.ts";
import { Sites } from "./sites.ts";
import { labelsOf } from "./steps.ts";

/** Matching steps to places takes time with the square of these. */
const MOST_SELECTS_AND_TABLES = 600;

interface Query {
  readonly text: string;
  readonly root: Phrase | undefined;
  readonly origins: readonly Origin[];
  readonly isProcess: boolean;
}

function explanationOf(plan: Plan, query: Query | undefined): Explanation {
  const { text = "", root, origins = [], isProcess = false } = query ?? {};
  const isPlaced = root !== undefined && everyPhrase(root, "select", "table").length <= MOST_SELECTS_AND_TABLES;
  const sites = isPlaced ? new Sites(text, root, origins) : undefined;
  const [steps, labels] = [everyStep(plan.steps), labelsOf(plan)];
  const histories = uniqueBy(
    origins.flatMap((origin) => origin.histories),
    ({ name }) => name,
  );
  const notes = [
    ...(plan.notes ?? []),
    ...histories.map(({ name, process }) => `${name} holds the history of the process "${process}".`),
  ];
  if (query && !sites)
    notes.push("Findings have no places: the SQL is too large, or has syntax that is not known here.");
  const isForeign = sites && origins.length === 0 && !plan.steps.some((step) => sites.feeds(sites.blocks.root, step));
  if (isForeign && sites.tables.length > 0) notes.push("Findings have no places: the plan names no table of the SQL.");
  return {
    engine: plan.engine,
    plan: planLines(plan, (step) => labels.get(step)),
    cost: planCost(plan),
    ms: plan.ms,
    findings: findingsOf({ plan, steps, sites: isForeign ? undefined : sites, origins, isUnordered: isProcess }),
    notes,
  };
}

/** The plan of a subject's text or of a rewrite of it, at the last of its instants, and what the rules find in it. */
export async function explainSubject(
  subject: Subject,
  options: PlanOptions = {},
  text = subject.text,
): Promise<Explanation> {
  const { db, process } = subject;
  const at = await subject.defaultInstant(await subject.bind());
  const select = await subject.select(text, at, { place: "alone" });
  const plan = await db.guarded(() => db.plan(select, options));
  const query = {
    text,
    root: readPhrases(text, db.dialect),
    origins: await originsOf(subject),
    isProcess: process !== undefined,
  };
  return { ...explanationOf(plan, query), at: at === undefined ? undefined : formatInstant(at) };
}

async function grammarOf(engine: EngineName): Promise<Dialect["phrases"]> {
  if (engine === "trino") return (await import("../../engines/trino/sql/read.ts")).readTrino;
  if (engine !== "teradata") return readPostgresLike;
  const { readSelect } = await import("../../engines/teradata/sql/read.ts");
  return (query) => readSelect(query).root;
}

/** What people put in front of a query to see its plan. */
const PREFIX =
  /^\s*(?:dynamic |static )?explain\b(?:\s*\((?!\s*select\b)[\w\s,]{1,200}\)|\s+analyze\b|\s+verbose\b){0,2}/i;

/**
 * Explains a plan that was made elsewhere, by any of the engines. It needs no database.
 *
 * @param sqlFor - Gives the SQL that the plan is of, if that is known.
 */
export async function explainPasted(
  pasted: string,
  sqlFor: (engine: EngineName) => string | undefined,
): Promise<Explanation> {
  const plan = readPastedPlan(pasted);
  const text = sqlFor(plan.engine);
  if (text === undefined) return explanationOf(plan, undefined);
  const query = text.replace(PREFIX, (prefix) => prefix.replaceAll(/\S/g, " "));
  const root = readPhrases(query, { phrases: await grammarOf(plan.engine) });
  return explanationOf(plan, { text, root, origins: [], isProcess: false });
}
