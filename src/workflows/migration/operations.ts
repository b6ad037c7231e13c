import { z } from "zod";
import type { Access } from "../../kernel/access.ts";
import { defineOperation, type Operation, type Verdict } from "../../kernel/operation.ts";
import { confirmInput } from "../../kernel/plan.ts";
import { passwordEnvInput } from "../ingestion/origins/origin.ts";
import type { MigrationContext } from "./migrate.ts";
import { presentOutcome } from "./report.ts";
import { Outcome, requestFields } from "./request.ts";

const file = z.string().min(1).max(4096);
/** Refused here, since a job's record is written before its operation runs. */
const location = file.refine((text) => !/:\/\/[^/@]*:.*@|(pass(word|wd)?|pwd|token|secret|logdata)=/is.test(text), {
  error: `must hold no password. Put that in a variable such as ALMANAC_SECRET_PROD, and name it in "passwordEnv"`,
});

const MigrateInput = z.strictObject({
  from: location
    .optional()
    .describe("The store to bring things from, into this one: a DuckDB file, or a URL with no password"),
  to: location.optional().describe("In place of from: the store to send this one's things to"),
  passwordEnv: passwordEnvInput.describe("The ALMANAC_SECRET_* variable that holds the other store's password"),
  ...requestFields,
  report: file.optional().describe("A .md or .html file to write the plan or the outcome to"),
  script: file.optional().describe("A .sh file to write, which carries out this migration"),
  ...confirmInput,
});
export type MigrateInput = z.output<typeof MigrateInput>;

const BackupInput = z.strictObject({
  out: file.describe("The .duckdb file to write"),
  ifExists: z.enum(["fail", "replace"]).default("fail").describe("What to do when the file exists"),
  sql: requestFields.sql.describe("By view of the database, its SQL for DuckDB, where its own does not compile there"),
});
export type BackupInput = z.output<typeof BackupInput>;

/** Writing to another store, or over a table that Almanac did not make, is for whoever may remove things. */
function effectOf({ confirm, to, replace = [], ifExists, report, script }: MigrateInput): Access {
  if (confirm) return to !== undefined || replace.length > 0 || ifExists === "replace" ? "admin" : "write";
  return (report ?? script) === undefined ? "read" : "write";
}

const verdict = ({ ready }: Outcome): Verdict | undefined => (ready ? undefined : "notice");

const storeMigrate: Operation<"migrate", typeof MigrateInput, typeof Outcome, MigrationContext> = defineOperation({
  name: "migrate",
  summary: "Move features, or a whole store, from one store to another on any engine",
  description:
    "Takes all that the chosen objects need, with their history. The plan shows conflicts, and offers translations of SQL " +
    "that the target cannot compile. The origin is only read. All lands at once, verified; repeat the call to resume it.",
  effect: "admin",
  effectOf,
  writesElsewhere: ({ to, report, script }) => (to ?? report ?? script) !== undefined,
  job: true,
  positional: ["names"],
  input: MigrateInput,
  output: Outcome,
  examples: [
    { from: "shop.duckdb", report: "plan.html" },
    {
      names: ["spend_30d"],
      from: "shop.duckdb",
      domains: { default: "shop" },
      tables: { sales: "erp.sales" },
      confirm: true,
    },
  ],
  run: async (input, context: MigrationContext) =>
    (await import("./calls.ts")).runMigration(storeMigrate, input, context),
  present: presentOutcome,
  verdict,
});

export const storeBackup = defineOperation({
  name: "backup",
  summary: "Copy the whole store into one DuckDB file",
  description:
    "A migration into a new store, verified by checksums. It holds the tables that sources read, but not the files of folders.",
  effect: "write",
  effectOf: ({ ifExists }) => (ifExists === "replace" ? "admin" : "write"),
  writesElsewhere: () => true,
  job: true,
  positional: ["out"],
  input: BackupInput,
  output: Outcome,
  examples: [{ out: "monday.duckdb" }],
  run: async (input, context: MigrationContext) => (await import("./calls.ts")).runBackup(input, context),
  present: presentOutcome,
});

const storeRestore = defineOperation({
  name: "restore",
  summary: "Bring a backup, or chosen objects of it, into this store",
  description: "A migration from the backup's file. Into an empty store, every run keeps its id and its time.",
  effect: "admin",
  effectOf,
  writesElsewhere: ({ report, script }) => (report ?? script) !== undefined,
  job: true,
  positional: ["from", "names"],
  input: MigrateInput.omit({ to: true, passwordEnv: true }).extend({ from: location.describe("The backup's file") }),
  output: Outcome,
  examples: [
    { from: "monday.duckdb" },
    { from: "monday.duckdb", names: ["spend"], ifExists: "replace", confirm: true },
  ],
  run: (input, context: MigrationContext) => storeMigrate.run(input, context),
  present: presentOutcome,
  verdict,
});

export const migrationOperations = [storeMigrate, storeBackup, storeRestore] as const;
