import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { replaceFile } from "../core/files/output.ts";
import { decodeBytes } from "../kernel/decode.ts";
import { AlmanacError } from "../kernel/errors.ts";
import { type Block, show } from "../kernel/presentation.ts";
import { resolveSettings } from "../kernel/settings.ts";
import { isSecret, type SettingName } from "../kernel/settings-table.ts";
import { holdsSecret } from "../kernel/settings-values.ts";
import { spellList } from "../kernel/text.ts";
import { type FileKind, setSetting, settingNamed, unsetSetting } from "../workflows/config/change.ts";
import { exportSettings } from "../workflows/config/export.ts";
import { presentReport, reportOn } from "../workflows/config/show.ts";
import { present } from "./execute.ts";
import { exitCodes } from "./failure.ts";
import { printJson } from "./output/json.ts";
import { print } from "./output/screen.ts";
import type { ProgramCall } from "./programs.ts";
import { usageError } from "./syntax/usage-error.ts";

export async function showConfig(call: ProgramCall): Promise<void> {
  const report = reportOn(resolveSettings(call.sources), flag(call, "all") === "true");
  if (report.faults.length > 0) process.exitCode = exitCodes.input;
  await answer(call, report, presentReport(report));
}

export async function exportConfig(call: ProgramCall): Promise<void> {
  const resolved = resolveSettings(call.sources);
  if (resolved.faults[0]) throw resolved.faults[0];
  const out = flag(call, "out");
  const format = kindIn(call, "format") ?? (out?.endsWith(".env") ? "env" : "json");
  if (out === undefined) {
    const text = exportSettings(resolved, format, process.cwd());
    return call.json && format === "env" ? printJson({ text }) : print(text);
  }
  const file = resolve(out);
  if (existsSync(file))
    throw new AlmanacError("ALREADY_EXISTS", `${file} exists, and was left as it is. Name a new file.`);
  await replaceFile(file, exportSettings(resolved, format, dirname(file)), { secret: false });
  await answer(call, { files: [file] }, [show.text(`Wrote ${file}, without secrets.`)]);
}

export async function setConfig(call: ProgramCall): Promise<void> {
  const name = settingNamed(nameIn(call, "set"));
  const kind = kindIn(call, "in");
  const changed = await setSetting(call.sources, name, await valueFor(name, flag(call, "value")), kind);
  const [file, gitignore] = changed.files.toReversed();
  const ignored = gitignore ? ` Added .env to ${gitignore}.` : "";
  const done = file ? `Set ${name} in ${file}.${ignored}` : `${name} has that value already.`;
  await answer(call, changed, [show.text(done), ...show.warnings(changed.warnings)]);
}

export async function unsetConfig(call: ProgramCall): Promise<void> {
  const name = nameIn(call, "unset");
  const changed = await unsetSetting(call.sources, name, kindIn(call, "in"));
  const done = changed.files[0] ? `Took ${name} out of ${spellList(changed.files)}.` : "No file was changed.";
  await answer(call, changed, [show.text(done), ...show.warnings(changed.warnings)]);
}

async function valueFor(name: SettingName, word: string | undefined): Promise<string> {
  if (word === undefined && !isSecret(name)) throw usageError(`Give a value: almanac config set ${name} <value>`);
  if (word !== undefined && word !== "-") {
    if (!holdsSecret(name, word)) return word;
    throw usageError(
      `A secret on a command line is seen by other users, and stays in the shell's history. Nothing was changed. Type it or pipe it into: almanac config set ${name} -`,
    );
  }
  if (!process.stdin.isTTY) return decodeBytes(await buffer(process.stdin), "Standard input");
  const { password } = await import("@clack/prompts");
  const typed = await password({ message: `The value of ${name}`, output: process.stderr });
  if (typeof typed === "symbol") throw new AlmanacError("CANCELLED", "Cancelled. Nothing was written.");
  return typed;
}

function flag({ flags }: ProgramCall, name: string): string | undefined {
  return flags.get(name)?.at(-1);
}

function nameIn(call: ProgramCall, verb: string): string {
  const name = flag(call, "name");
  if (name === undefined) throw usageError(`Name the setting. See: almanac config ${verb} --help`);
  return name;
}

function kindIn(call: ProgramCall, name: string): FileKind | undefined {
  const kind = flag(call, name);
  if (kind === undefined || kind === "json" || kind === "env") return kind;
  throw usageError(`--${name} takes json or env.`);
}

function answer({ json }: ProgramCall, result: object, blocks: readonly Block[]): Promise<void> {
  return json ? printJson(result) : present(blocks);
}
