import type { KeywordMatch } from "./keyword-index.ts";
import type { Structure } from "./structure.ts";

/** Against 1 for the entry that fits best by itself. */
const WEIGHTS = {
  /** Of a cosine, against the best keyword score. */
  meaning: 1.2,
  /** Of the best entry in its table, of the table's cover of the query, and of the table's own name and description. */
  tableBest: 0.3,
  tableCover: 0.15,
  tableItself: 0.4,
  domainBest: 0.3,
  /** For a key of a table that fits, and for one that joins two such tables. */
  key: 0.1,
  join: 0.35,
  /** For a column of names, when the query names something. */
  label: 0.2,
};

/** Keeps a faint keyword match from counting in full just because no other is better. */
const FAINT_SCORE = 1;
/** Below this cosine, the default model's texts have nothing in common. */
const LEAST_SIMILARITY = 0.25;
/** A query of this many words is a question, whose answer needs keys and names that it does not mention. */
const QUESTION_WORDS = 4;
const NAMES_SOMETHING = /\s["'\p{Lu}]/u;

/** By document. An entry that was filtered out has 0 in each. */
export interface Evidence {
  readonly keywords: KeywordMatch | undefined;
  readonly similarities: Float32Array | undefined;
}

const at = (values: Float32Array | Int32Array | undefined, index: number): number => values?.[index] ?? 0;

function scaled(values: Float32Array, slack = 0): Float32Array {
  const top = values.reduce((most, value) => Math.max(most, value), 0) + slack || 1;
  return values.map((value) => value / top);
}

/** By document: how well it fits by itself, plus how well its surroundings do. 0 for what is no hit. */
export function scoresOf(query: string, words: number, evidence: Evidence, structure: Structure): Float32Array {
  const { keywords, similarities } = evidence;
  const byKeywords = scaled(keywords?.scores ?? new Float32Array(structure.tables.of.length), FAINT_SCORE);
  const own = scaled(byKeywords.map((score, id) => score + WEIGHTS.meaning * Math.max(0, at(similarities, id))));
  const around = surroundingsOf(own, evidence, structure);
  const implied = impliedBy(query, around, structure);
  const asking = Math.min(1, Math.max(0, words - 1) / (QUESTION_WORDS - 1));
  const isHit = own.map((_, id) => Number(at(byKeywords, id) > 0 || at(similarities, id) >= LEAST_SIMILARITY));
  const hitTables = structure.tables.best(isHit);
  return own.map((score, id) => {
    // Keywords alone never give an entry that has none of the words.
    const isImplied = similarities && asking === 1 && at(implied, id) > 0 && at(hitTables, at(structure.tables.of, id));
    return at(isHit, id) || isImplied ? score + at(around, id) + asking * at(implied, id) : 0;
  });
}

function surroundingsOf(
  own: Float32Array,
  { keywords }: Evidence,
  { tables, domains, wholes }: Structure,
): Float32Array {
  const [tableBest, domainBest] = [tables.best(own), domains.best(own)];
  const tableCover = scaled(tables.coverage(keywords?.byWord.values() ?? []));
  const tableItself = tables.best(own.map((score, id) => (wholes.has(id) ? score : 0)));
  return own.map((_, id) => {
    const table = at(tables.of, id);
    return (
      WEIGHTS.tableBest * at(tableBest, table) +
      WEIGHTS.tableCover * at(tableCover, table) +
      // A table has that in its own score already, and would otherwise stay above all of its parts.
      (wholes.has(id) ? 0 : WEIGHTS.tableItself * at(tableItself, table)) +
      WEIGHTS.domainBest * at(domainBest, at(domains.of, id))
    );
  });
}

/** What a question needs without saying so: the keys that join the tables that it is about, and their names. */
function impliedBy(query: string, around: Float32Array, { tables, joins, labels }: Structure): Float32Array {
  const relevance = scaled(around).map((share) => share ** 3);
  const implied = new Float32Array(around.length);
  for (const keys of joins) {
    const best = keys.toSorted((a, b) => at(relevance, b) - at(relevance, a));
    for (const id of keys) {
      const partner = best.find((other) => tables.of[other] !== tables.of[id]);
      implied[id] = at(relevance, id) * (WEIGHTS.key + WEIGHTS.join * at(relevance, partner ?? -1));
    }
  }
  if (NAMES_SOMETHING.test(query)) for (const id of labels) implied[id] = WEIGHTS.label * at(relevance, id);
  return implied;
}
