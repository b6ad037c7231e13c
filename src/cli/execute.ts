import { type App, createApp, doctorApp, operations } from "../app.ts";
import { init } from "../core/store-operations.ts";
import { AlmanacError, required } from "../kernel/errors.ts";
import { createLogger } from "../kernel/log.ts";
import type { CallOptions, Invoke, Operation, OutputOf, Progress, SqlScript } from "../kernel/operation.ts";
import { expectOneCall } from "../kernel/polyglot.ts";
import { type Block, show } from "../kernel/presentation.ts";
import { loadSettings, resolveSettings } from "../kernel/settings.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { doctor } from "../workflows/doctor/operation.ts";
import { verdictExitCodes } from "./failure.ts";
import { interruptible } from "./interrupt.ts";
import { renderResult, renderWarnings } from "./output/blocks.ts";
import { printJson } from "./output/json.ts";
import { ProgressLine } from "./output/progress.ts";
import { isInteractive, print, screenOf } from "./output/screen.ts";
import { inputOf } from "./syntax/input.ts";
import type { Call } from "./syntax/parse.ts";

/** Calls the operation and prints its result. */
export async function execute(call: Call): Promise<void> {
  expectOneCall();
  const { name } = call.command.operation;
  const diagnoses = name === doctor.name && !call.create && !call.printSql;
  const settings = diagnoses ? resolveSettings(call.sources).settings : loadSettings(call.sources);
  try {
    const input = await inputOf(call);
    const app = diagnoses ? doctorApp(settings, call.sources) : await createApp(settings);
    const output = await withApp(app, (invoke) =>
      attended(settings, async (options) => {
        if (call.create) await invoke(init.name, {}, options);
        return invoke(name, input, { ...options, printSql: call.printSql });
      }),
    );
    if (call.printSql) return await printScript(output as SqlScript, call.json);
    const operation: Operation = required(
      operations.find((candidate) => candidate.name === name),
      `The operation ${name}`,
    );
    const result = output as Record<string, unknown>;
    const verdict = operation.verdict?.(result);
    if (verdict) process.exitCode = verdictExitCodes[verdict];
    await (call.json ? printJson(output) : present(operation.present(result)));
  } catch (error) {
    // `invoke` has logged the stacks of its own failures.
    if (error instanceof Error && !(error instanceof AlmanacError)) createLogger(settings)("debug", `${error.stack}`);
    throw error;
  }
}

async function printScript(script: SqlScript, json: boolean): Promise<void> {
  if (!script.complete) process.exitCode = verdictExitCodes.notice;
  await (json ? printJson(script) : present([show.sql(script.sql)]));
}

export async function createStore(settings: Settings): Promise<OutputOf<typeof init>> {
  return withApp(await createApp(settings), (invoke) => invoke(init.name) as Promise<OutputOf<typeof init>>);
}

async function withApp<T>(app: Pick<App, "invoke" | "close">, work: (invoke: Invoke) => Promise<T>): Promise<T> {
  try {
    return await work(app.invoke);
  } finally {
    await app.close();
  }
}

/** Shows the work's progress and any answer under way, and lets Ctrl-C cancel it. */
export async function attended<T>({ logLevel }: Settings, work: (options: CallOptions) => Promise<T>): Promise<T> {
  // Log lines would tear the bar.
  const line = isInteractive(process.stderr) && logLevel === "error" ? new ProgressLine(process.stderr) : undefined;
  try {
    return await interruptible((signal) => {
      const stopping = { done: 0, total: 1, message: "Stopping. Press Ctrl-C again to quit at once." };
      const onProgress = (progress: Progress): void => line?.update(signal.aborted ? stopping : progress);
      signal.addEventListener("abort", () => onProgress(stopping));
      return work({ signal, onProgress, onText: line && ((piece) => line.write(piece)) });
    });
  } finally {
    line?.clear();
  }
}

export async function present(blocks: readonly Block[]): Promise<void> {
  await print(renderResult(blocks, screenOf(process.stdout)));
  process.stderr.write(renderWarnings(blocks, screenOf(process.stderr)));
}
