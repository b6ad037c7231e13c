import { memoized, uniqueBy } from "../../../kernel/collections.ts";
import type { Session } from "../../engines/engine.ts";
import { compileBindings } from "../../sql/bindings.ts";
import { applyEdits } from "../../sql/phrases/edit.ts";
import { readPhrases } from "../../sql/phrases/read.ts";
import { factsOf } from "../facts.ts";
import type { Subject } from "../subject.ts";
import { RULES } from "./all-rules.ts";
import { Query } from "./query.ts";
import type { Goal, Rule } from "./rule.ts";

const MOST_STEPS = 60;
const MOST_REWRITES = 6;
/** Each step reads the whole text again. */
const LONGEST_TEXT = 50_000;

export interface Rewrite {
  readonly sql: string;
  /** In the order in which they first applied. */
  readonly rules: string[];
  readonly why: string;
}

type Read = (text: string) => Query | undefined;

/**
 * A few distinct rewrites that need no model: all rules together first, then without each one that applied, then each
 * alone, since one that does harm must not sink the rest. None has been run. None for syntax that is not known.
 */
export async function rewritesOf(
  db: Session,
  subject: Subject,
  goal: Goal = "speed",
  among: readonly Rule[] = RULES,
): Promise<Rewrite[]> {
  if (subject.text.length > LONGEST_TEXT) return [];
  const facts = await factsOf(subject);
  const { dialect } = db;
  const describe = memoized(async (text: string) =>
    db.describe((await subject.bind(text)).render(compileBindings(dialect))),
  );
  const root = readPhrases(subject.text, dialect);
  const original = root && new Query(subject.text, root, dialect, facts, describe);
  if (!original) return [];
  const rules = among.filter(({ aim }) => aim === goal || aim === "both");
  const all = await rewrite(original, rules);
  const used = rules.filter(({ name }) => all.rules.includes(name));
  // Rules that also simplify seldom do harm, so those that only aim at speed are the first to be left out.
  const [bold, mild] = [used.filter(({ aim }) => aim !== "both"), used.filter(({ aim }) => aim === "both")];
  const without = (rule: Rule): Rule[] => rules.filter((other) => other !== rule);
  const subsets = [
    ...bold.map(without),
    ...bold.map((rule) => [rule]),
    ...mild.map(without),
    ...mild.map((rule) => [rule]),
  ];
  let found = [all];
  for (const subset of subsets) {
    if (found.length === MOST_REWRITES) break;
    const next = await rewrite(original, subset);
    if (next.rules.length > 0) found = uniqueBy([...found, next], ({ sql }) => sql);
  }
  return used.length > 0 ? found : [];
}

async function rewrite(original: Query, rules: readonly Rule[]): Promise<Rewrite> {
  const seen = new Set([original.text]);
  const used = new Set<Rule>();
  let query = original;
  for (let count = 0; count < MOST_STEPS; count++) {
    const next = await step(query, rules.filter((rule) => !(rule.once && used.has(rule))), (text) => (seen.has(text) ? undefined : original.reread(text)));
    if (!next) break;
    query = next.query;
    seen.add(query.text);
    used.add(next.rule);
  }
  return { sql: query.text, rules: [...used].map(({ name }) => name), why: [...used].map(({ why }) => why).join(" ") };
}

async function step(
  query: Query,
  rules: readonly Rule[],
  read: Read,
): Promise<{ query: Query; rule: Rule } | undefined> {
  for (const rule of rules) {
    for await (const edits of rule.find(query)) {
      const next = read(applyEdits(query.text, edits));
      if (next) return { query: next, rule };
    }
  }
  return undefined;
}
