import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import type { StoreContext } from "../store-access.ts";
import { factsOf } from "./facts.ts";
import { Subject, subjectInput } from "./subject.ts";

export const sqlRewrites = defineOperation({
  name: "sql.rewrites",
  summary: "List the rewrites that the rules offer for a process or a SELECT, untried",
  description: "None has been compared or timed: sql.try does that for one, and sql.optimize for all.",
  effect: "read",
  positional: ["sql"],
  input: z.strictObject({
    ...subjectInput,
    goal: z.enum(["speed", "simplicity"]).default("speed").describe("What the rules should aim at"),
  }),
  output: z.object({
    engine: z.string(),
    sql: z.string().describe("The original"),
    process: z.object({ name: z.string(), version: z.number() }).optional(),
    tables: z
      .array(
        z.object({
          name: z.string(),
          columns: z.array(z.object({ name: z.string(), type: z.string(), notNull: z.boolean() })),
          uniqueKeys: z.array(z.array(z.string())),
        }),
      )
      .describe("What it reads, with all that is declared of that"),
    rewrites: z.array(z.object({ sql: z.string(), rules: z.array(z.string()), why: z.string() })),
  }),
  examples: [{ process: "spend" }],
  run: (input, { store }: StoreContext) =>
    store.read(input, async (db, definitions) => {
      const { rewritesOf } = await import("./rules/rewrites.ts");
      const subject = Subject.of(db, definitions, input);
      const { text, process } = subject;
      await subject.bind();
      return {
        engine: db.dialect.name,
        sql: text,
        ...(process && { process: { name: definitions.label(process), version: process.version } }),
        tables: (await factsOf(subject)).map(({ path, columns, uniqueKeys }) => ({
          name: path.join("."),
          columns: columns.map(({ name, type, notNull }) => ({ name, type, notNull })),
          uniqueKeys: uniqueKeys.map((key) => [...key]),
        })),
        rewrites: await rewritesOf(db, subject, input.goal),
      };
    }),
  present: ({ rewrites }) =>
    rewrites.length === 0
      ? [show.text("No rule applies.")]
      : rewrites.flatMap(({ sql, rules, why }) => [show.heading(rules.join(", ")), show.text(why), show.sql(sql)]),
});
