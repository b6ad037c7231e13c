import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Engine, OpenEngine } from "../core/engines/engine.ts";
import { rehearsing } from "../core/rehearsal/engine.ts";
import { Script } from "../core/rehearsal/script.ts";
import { init } from "../core/store-operations.ts";
import { throwIfCancelled } from "../kernel/errors.ts";
import type { Invoke, InvokeOptions, SqlScript } from "../kernel/operation.ts";
import { newScratchFolder } from "../kernel/scratch.ts";
import { isServerUrl } from "../kernel/settings-table.ts";

interface Parts {
  readonly engine: Engine;
  readonly openEngine: OpenEngine;
  /** Every operation, on another engine. Closing the result closes that engine. */
  readonly wire: (engine: Engine) => { readonly invoke: Invoke; readonly close: () => Promise<void> };
}

/** Carries a call out where nothing lasts, and gives the statements that it came to. */
export async function printSql(
  { engine, openEngine, wire }: Parts,
  name: string,
  input: unknown,
  { signal, access, user, cwd, onProgress }: InvokeOptions,
): Promise<SqlScript> {
  const script = new Script();
  const folder = await newScratchFolder("rehearsal");
  // Merely opening a new store's file would make it.
  const isUnmade = name === init.name && !isServerUrl(engine.location) && !existsSync(engine.location);
  const app = wire(rehearsing(isUnmade ? await openEngine(join(folder, basename(engine.location))) : engine, script));
  const diverted = new Map<string, string>();
  const divert = (path: string): string => {
    if (!diverted.has(path)) script.note(`Writes the file ${path}`);
    diverted.set(path, diverted.get(path) ?? join(folder, String(diverted.size), basename(path)));
    return diverted.get(path) ?? path;
  };
  try {
    const either = signal ? AbortSignal.any([signal, script.signal]) : script.signal;
    const output = await app.invoke(name, input, { access, user, cwd, onProgress, signal: either, divert });
    if ((output as { applied?: boolean }).applied === false) {
      script.note("Without --confirm it only shows a plan. Add that for its statements: nothing is changed even then.");
    }
  } catch (error) {
    throwIfCancelled(signal);
    if (!script.signal.aborted) throw error;
  } finally {
    await app.close();
    await rm(folder, { recursive: true, force: true });
  }
  return script.result(`${name} on ${engine.location}. Nothing was changed.`);
}
