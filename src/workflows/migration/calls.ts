import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { extname } from "node:path";
import { formatOf } from "../../core/catalog/format.ts";
import type { Engine } from "../../core/engines/engine.ts";
import { outputPath, saveText } from "../../core/files/output.ts";
import { storeAccess } from "../../core/store-access.ts";
import { init } from "../../core/store-operations.ts";
import { describeOperation } from "../../kernel/describe.ts";
import { renderDocument } from "../../kernel/document/render.ts";
import { AlmanacError, hasCode } from "../../kernel/errors.ts";
import type { Operation } from "../../kernel/operation.ts";
import { realPath } from "../../kernel/paths.ts";
import { isServerUrl, settingsTable } from "../../kernel/settings-table.ts";
import { splitPassword } from "../../kernel/store-url.ts";
import { shellWord } from "../../kernel/text.ts";
import { commandOf } from "../command-line/commands.ts";
import { spell } from "../command-line/spell.ts";
import { checkLocation } from "../federation/attached-store.ts";
import { locationToOpen, withPasswordAdvice } from "../ingestion/origins/database/location.ts";
import { orTdfs4ds } from "../tdfs4ds/engine.ts";
import { afterTakeOver } from "../tdfs4ds/take-over.ts";
import { type MigrationContext, migrate, sameStore } from "./migrate.ts";
import type { BackupInput, MigrateInput } from "./operations.ts";
import { reportOf } from "./report.ts";
import type { Outcome } from "./request.ts";

async function withEngine<T>(
  location: string,
  context: MigrationContext,
  work: (engine: Engine) => Promise<T>,
): Promise<T> {
  const engine = await context.openEngine(location);
  try {
    if (wholeLocation(engine.location) === wholeLocation(context.store.engine.location)) throw sameStore();
    return await work(engine);
  } finally {
    await engine.close();
  }
}

/** The other store's URL says where it is, whichever schema ours is in. */
function withSchema(location: string): string {
  const url = new URL(location);
  if (/^postgres/i.test(location) && !url.searchParams.has("schema"))
    url.searchParams.set("schema", settingsTable.schema.default);
  return url.href;
}

/** An engine words a refused login for the program's own store. */
async function checkLogin(engine: Engine, passwordEnv: string | undefined, signal: AbortSignal): Promise<void> {
  if (!isServerUrl(engine.location)) return;
  await engine.session({ mode: "read", guest: true, signal }, formatOf).catch((error: unknown) => {
    throw hasCode(error, "ACCESS_DENIED")
      ? new AlmanacError(error.code, withPasswordAdvice(error.message, passwordEnv))
      : error;
  });
}

function wholeLocation(location: string): string {
  return isServerUrl(location) ? location : realPath(location);
}

/** The call's own store becomes the origin, and is asked for nothing but reads. */
function towards(engine: Engine, effect: "read" | "write", context: MigrationContext): MigrationContext {
  const store = storeAccess(
    engine,
    { effect, signal: context.signal, caller: { user: context.user } },
    context.settings.domain,
  );
  return { ...context, store, state: engine.state, jobId: undefined };
}

export async function runMigration(
  operation: Operation,
  input: MigrateInput,
  context: MigrationContext,
): Promise<Outcome> {
  const { from, to, passwordEnv, report: _report, script: _script, ...request } = input;
  if ((from === undefined) === (to === undefined)) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `Name the other store with either "from" or "to". Give exactly one of them.`,
    );
  }
  const [report, script] = [
    outputPath(input.report, "report", [".md", ".html"], context.paths),
    outputPath(input.script, "script", [".sh"], context.paths),
  ];
  const database = checkLocation(from ?? to ?? "", context);
  const other = isServerUrl(database) ? withSchema(locationToOpen({ database, passwordEnv })) : database;
  const outcome = await withEngine(other, context, async (engine) => {
    await checkLogin(engine, passwordEnv, context.signal);
    if (from === undefined)
      return migrate({ ...request, origin: context.store }, towards(engine, input.confirm ? "write" : "read", context));
    const reader = orTdfs4ds(engine, context.settings, { pinned: true });
    const origin = storeAccess(reader, { effect: "read", signal: context.signal }, context.settings.domain);
    const done = await migrate({ ...request, origin }, context);
    const translation = reader.translation();
    return translation ? afterTakeOver(done, translation, request, context) : done;
  });
  if (report !== undefined) await saveText(report, renderDocument(reportOf(outcome), report));
  if (script !== undefined) {
    // What was reviewed is what runs, whatever a later translator would offer.
    const accepted = outcome.translations
      .filter((offer) => offer.accepted)
      .map(({ name, sql }) => [name, sql] as const);
    const sql = accepted.length > 0 ? { ...request.sql, ...Object.fromEntries(accepted) } : request.sql;
    const words = spell(commandOf(describeOperation(operation)), {
      ...request,
      [from === undefined ? "to" : "from"]: database,
      passwordEnv,
      sql,
      accept: undefined,
      confirm: true,
    });
    await saveText(script, scriptOf(words, context), 0o777);
  }
  return outcome;
}

/** A location leaves out how to connect, and a script without that would log on otherwise, or with weaker TLS. */
function ownStore({ store: { engine }, settings }: MigrationContext): string {
  if (!isServerUrl(engine.location)) return realPath(engine.location);
  const parametersOf = (url: string): string[] => /\?(.+)/s.exec(url)?.[1]?.split("&") ?? [];
  const parameters = new Set([engine.location, splitPassword(settings.store).store].flatMap(parametersOf));
  return engine.location.replace(/\?.*/s, "") + (parameters.size > 0 ? `?${[...parameters].join("&")}` : "");
}

function scriptOf(words: readonly string[], context: MigrationContext): string {
  const own = `--store ${shellWord(ownStore(context))}`;
  return `#!/bin/sh
# Plans the migration again and carries it out. If it is interrupted, run it again. Passwords come from the environment.
set -eu
ALMANAC_DOMAIN=${shellWord(context.settings.domain)} ${[...words, own].join(" \\\n  ")}
`;
}

/** The file gets its name only when it is whole. An attempt that was cut short leaves a draft, which the next one takes up. */
export async function runBackup({ out, ifExists, sql }: BackupInput, context: MigrationContext): Promise<Outcome> {
  const path = context.paths.resolve(out);
  if (extname(path) !== ".duckdb")
    throw new AlmanacError("INVALID_INPUT", `"out" must end in .duckdb, which ${path} does not.`);
  if (realPath(path) === wholeLocation(context.store.engine.location)) throw sameStore();
  if (existsSync(path) && ifExists === "fail") {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `${path} exists. Choose another "out" or, if that file can go, set ifExists to "replace".`,
    );
  }
  const draft = context.paths.resolve(`${path}.part`);
  const attempt = (): Promise<Outcome | undefined> =>
    withEngine(draft, context, async (engine) => {
      const target = towards(engine, "write", context);
      await init.run({}, target);
      if (await target.store.read({}, (_, definitions) => Promise.resolve(definitions.lastStep > 0))) return undefined;
      return migrate(
        { origin: context.store, history: "copy", ifExists: "fail", sql, confirm: true, isBackup: true },
        target,
      );
    });
  let outcome = await attempt();
  // A draft that was published but never renamed shows the store as it was then.
  for (; !outcome; outcome = await attempt())
    await Promise.all([draft, `${draft}.wal`].map((file) => rm(file, { force: true })));
  // Closing moves the log into the file, and fails silently. The file alone would then lack what the log holds.
  if (existsSync(`${draft}.wal`)) {
    throw new AlmanacError(
      "IO_ERROR",
      `The backup could not be completed in ${draft}, most likely as there is no space left on its disk. ${path} was not changed. Free some space, and repeat the call.`,
    );
  }
  await rm(`${draft}.state`, { recursive: true, force: true });
  await rm(`${path}.wal`, { force: true });
  await rename(draft, path);
  return { ...outcome, to: path };
}
