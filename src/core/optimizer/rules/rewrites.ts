import { memoized, uniqueBy } from "../../../kernel/collections.ts";
import type { Session } from "../../engines/engine.ts";
import { compileBindings } from "../../sql/bindings.ts";
import { applyEdits } from "../../sql/phrases/edit.ts";
import { type Phrase, partOf } from "../../sql/phrases/phrase.ts";
import { readPhrases } from "../../sql/phrases/read.ts";
import { fingerprint } from "../../sql/phrases/terms.ts";
import { factsOf } from "../facts.ts";
import type { Subject } from "../subject.ts";
import { RULES } from "./all-rules.ts";
import { polished } from "./polish/polish.ts";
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
  if (all.rules.length === 0) return [];
  let found = [all];
  for (const subset of subsetsOf(rules, all.rules)) {
    if (found.length === MOST_REWRITES) break;
    const next = await rewrite(original, subset);
    if (next.rules.length > 0) found = uniqueBy([...found, next], ({ sql }) => sql);
  }
  const tidy: Rewrite[] = [];
  for (const one of found) tidy.push({ ...one, sql: await polished(original, one.sql) });
  return uniqueBy(tidy, ({ sql }) => sql);
}

/** Rules that also simplify seldom do harm, so those with one aim are the first to be left out, or tried alone. */
function subsetsOf(rules: readonly Rule[], applied: readonly string[]): Rule[][] {
  const used = rules.filter(({ name, clearsUp }) => applied.includes(name) && !clearsUp);
  const without = (rule: Rule): Rule[] => rules.filter((other) => other !== rule);
  const alone = (rule: Rule): Rule[] => rules.filter((other) => other === rule || other.clearsUp);
  return [used.filter(({ aim }) => aim !== "both"), used.filter(({ aim }) => aim === "both")].flatMap((some) => [
    ...some.map(without),
    ...some.map(alone),
  ]);
}

async function rewrite(original: Query, rules: readonly Rule[]): Promise<Rewrite> {
  const seen = new Set([original.text]);
  const used = new Set<Rule>();
  let query = original;
  for (let count = 0; count < MOST_STEPS; count++) {
    const next = await step(
      query,
      rules.filter((rule) => !(rule.once && used.has(rule))),
      (text) => (seen.has(text) ? undefined : original.reread(text)),
    );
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
      if (next && keepsNames(query, next)) return { query: next, rule };
    }
  }
  return undefined;
}

/** Engines name a column that has no alias by its expression, so no rule may make or change one. */
function keepsNames(before: Query, after: Query): boolean {
  const unnamed = (query: Query, phrase: Phrase | undefined): string[] => {
    if (phrase?.kind !== "select")
      return phrase ? unnamed(query, partOf(phrase, "select", "set", "nested", "query")) : [];
    const items = query.blockOf(phrase)?.items ?? [];
    return items.flatMap(({ name, value }) => (name !== undefined || value.kind === "star" ? [] : fingerprint(value)));
  };
  const known = unnamed(before, before.root);
  return unnamed(after, after.root).every((spelling) => known.includes(spelling));
}
