import MiniSearch from "minisearch";
import { type Access, permits } from "../kernel/access.ts";
import { groupBy } from "../kernel/collections.ts";
import { isStopWord, stemOf, wordsOf } from "../vector/words.ts";
import type { Served } from "./served.ts";
import { examplesOf, setOf, type Toolbox } from "./toolbox.ts";

const SHOWN_WHOLE = 3;
const SHOWN_BY_NAME = 7;
const QUERY_LENGTH = 500;

/** For a word of the operations' own, what people say in its place. */
const OTHER_WORDS: Readonly<Record<string, string>> = {
  remove: "delete drop discard rid",
  erase: "forget gdpr privacy wipe personal",
  restore: "undelete recover",
  undo: "revert rollback roll reverse",
  define: "create add register declare new make edit",
  load: "import ingest upload csv parquet",
  list: "which all browse enumerate available inventory there exist",
  show: "describe inspect detail view",
  get: "lookup look fetch retrieve serve",
  run: "execute materialize compute",
  backfill: "historical history",
  refresh: "stale catch outdated late update nightly",
  plan: "dry preview due pending upcoming tonight",
  audit: "verify validate test leak leakage future",
  explain: "why debug reason",
  profile: "statistic stats distribution mean null histogram drift shift outlier missing",
  spine: "label target",
  snapshot: "score scoring inference latest current wide bi",
  join: "training train",
  reproduce: "recreate repeat regenerate same again",
  lineage: "upstream downstream dependency depend origin provenance",
  impact: "break affect",
  docs: "document documentation annotate comment description",
  export: "download dump dictionary",
  log: "changelog changed",
  storage: "disk size space corrupt integrity",
  info: "overview status",
  check: "broken health healthy consistent",
  job: "background task progress active",
  thread: "conversation chat transcript",
  skill: "instruction guide tutorial howto",
  cancel: "stop abort kill",
  resume: "continue retry restart",
  wait: "poll",
  move: "advance",
  clone: "duplicate",
  source: "table",
  segments: "partition filter slice split shard chunk region tenant",
  domain: "namespace",
  calendar: "schedule",
  ingestion: "ingest copy import replicate etl incremental api",
  diagram: "sankey svg draw picture",
  apply: "deploy sync",
};

/** Words such as "why" and "which" say little of a feature, but much of a task. */
const TELLING = new Set(Object.entries(OTHER_WORDS).flat().flatMap(wordsOf));

function termsOf(text: string): string[] {
  return wordsOf(text)
    .filter((word) => TELLING.has(word) || !isStopWord(word))
    .map(stemOf);
}

function indexOf(operations: readonly Served[]): MiniSearch {
  const index = new MiniSearch({
    fields: ["name", "otherWords", "summary", "description", "fields"],
    tokenize: termsOf,
    searchOptions: {
      boost: { name: 3, otherWords: 2.5, summary: 2, fields: 0.3 },
      fuzzy: (term) => (term.length > 5 ? 1 : false),
      // An operation with many other words is no worse a match for one of them.
      bm25: { k: 1.2, b: 0.3, d: 0.5 },
    },
  });
  index.addAll(
    operations.map(({ name, summary, description, input }, id) => ({
      id,
      name,
      summary,
      description,
      otherWords: wordsOf(name)
        .flatMap((word) => OTHER_WORDS[word] ?? [])
        .join(" "),
      fields: Object.entries(input.properties)
        .map(([field, schema]) => `${field} ${schema.description ?? ""} ${schema.enum?.join(" ") ?? ""}`)
        .join(" "),
    })),
  );
  return index;
}

/** The operations that best fit a task's words, with all that it takes to call them. With no match, every name. */
export function findOperations(toolbox: Toolbox, query: string, access: Access): Record<string, unknown> {
  const { operations } = toolbox;
  const named = toolbox.named(query);
  if (named) return { operations: [inFull(named, access)] };
  const hits = indexOf(operations).search(query.slice(0, QUERY_LENGTH));
  const found = hits.flatMap(({ id }) => operations[id as number] ?? []);
  if (found.length === 0) {
    const sets = [...groupBy(operations, setOf)].map(([set, members]) => [set, members.map(({ name }) => name)]);
    return { operations: [], names: Object.fromEntries(sets), next: "Give one of these names as the query." };
  }
  return {
    operations: found.slice(0, SHOWN_WHOLE).map((operation) => inFull(operation, access)),
    others: found.slice(SHOWN_WHOLE, SHOWN_WHOLE + SHOWN_BY_NAME).map(({ name, summary }) => ({ name, summary })),
  };
}

function inFull(operation: Served, access: Access): Record<string, unknown> {
  const { name, summary, description, effect, previews, input, output } = operation;
  return {
    name,
    summary,
    description,
    access: effect,
    ...(!permits(access, effect) && { here: previews ? "Only calls that change nothing work." : "It is refused." }),
    inputSchema: input,
    examples: examplesOf(operation, access),
    returns: Object.keys(output.properties),
  };
}
