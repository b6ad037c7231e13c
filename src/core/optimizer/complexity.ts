import { z } from "zod";
import { shortHash } from "../../kernel/hash.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { sqlText } from "../schemas.ts";
import { everyPhrase, type Phrase, tokensOf } from "../sql/phrases/phrase.ts";
import { readPhrases } from "../sql/phrases/read.ts";
import type { StoreContext } from "../store-access.ts";

/** A reader must keep each SELECT and each join in mind, as they need not a token. */
const STRUCTURE = 10;

function measure(root: Phrase): { complexity: number; fingerprint: string } {
  const tokens = everyPhrase(root)
    .flatMap(tokensOf)
    .filter(({ key }) => key !== ";")
    .toSorted((a, b) => a.start - b.start);
  const listed = everyPhrase(root, "from")
    .flatMap(tokensOf)
    .filter(({ key }) => key === ",");
  const structures = tokens.filter(({ key }) => key === "select" || key === "join").length + listed.length;
  return {
    complexity: tokens.length + STRUCTURE * structures,
    fingerprint: shortHash(JSON.stringify(tokens.map(({ key, text }) => key || text))),
  };
}

export const sqlComplexity = defineOperation({
  name: "sql.complexity",
  summary: "Measure how much of a SELECT there is to read",
  description: `Its tokens, plus ${STRUCTURE} for each SELECT and each join. Layout, comments and the length of names do not count.`,
  effect: "read",
  positional: ["sql"],
  input: z.strictObject({ sql: sqlText.describe("One SELECT, in the engine's dialect") }),
  output: z.object({
    complexity: z.number().optional().describe("Left out where the syntax is not known"),
    fingerprint: z.string().describe("The same for texts that differ only in layout, comments and letter case"),
  }),
  examples: [{ sql: "select count(*) as n from (select * from sales) as s" }],
  run: ({ sql }, { store }: StoreContext) =>
    store.read({}, async ({ dialect }) => {
      const root = readPhrases(sql, dialect);
      return root ? measure(root) : { fingerprint: shortHash(sql.trim()) };
    }),
  present: ({ complexity }) => [
    show.text(complexity === undefined ? "Its syntax is not known." : `Its complexity is ${complexity}.`),
  ],
});
