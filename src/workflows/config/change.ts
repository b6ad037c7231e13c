import { dirname } from "node:path";
import { replaceFile } from "../../core/files/output.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { type ResolvedSettings, resolveSettings, type SettingSources } from "../../kernel/settings.ts";
import { isTdfs4dsJson, JSON_EXAMPLE, unknownSetting } from "../../kernel/settings-entries.ts";
import { ownFiles } from "../../kernel/settings-files.ts";
import { type SettingName, settingNames, variableOf } from "../../kernel/settings-table.ts";
import { jsonObjectIn, readTextFile } from "../../kernel/settings-text.ts";
import { holdsSecret, readSetting } from "../../kernel/settings-values.ts";
import { quoteList } from "../../kernel/text.ts";
import { editEnv, editJson } from "./edit-text.ts";
import { asVariable, portable } from "./export.ts";
import { describeOrigin } from "./show.ts";

export type FileKind = "json" | "env";

export interface Changed {
  readonly setting: SettingName;
  /** The files that were written. */
  readonly files: readonly string[];
  readonly warnings: readonly string[];
}

/** Takes `modelUrl`, `model-url` and `ALMANAC_MODEL_URL`. */
export function settingNamed(word: string): SettingName {
  const bare = word
    .replace(/^ALMANAC_/, "")
    .replaceAll(/[-_]/g, "")
    .toLowerCase();
  const name = settingNames.find((candidate) => candidate.toLowerCase() === bare);
  // What follows a = may be a secret.
  if (word.includes("=")) throw new AlmanacError("INVALID_INPUT", "Put a space between the name and the value, not =.");
  if (name === undefined) throw unknownSetting(word);
  return name;
}

/** Unless `kind` says where: in `.env` if it is a secret or a `.env` sets it now, and otherwise in the JSON file. */
export async function setSetting(
  sources: SettingSources,
  setting: SettingName,
  text: string,
  kind?: FileKind,
): Promise<Changed> {
  const value = readSetting(setting, text, "this command", process.cwd());
  const secret = holdsSecret(setting, value);
  if (secret && kind === "json") {
    throw new AlmanacError("INVALID_SETTING", "A JSON file takes no secret. Nothing was changed. Leave out --in json.");
  }
  const files = ownFiles(sources.config);
  const before = resolveSettings({ ...sources, given: {} });
  const inEnv =
    secret ||
    before.origins[setting]?.some(({ file }) => file === files.dotenv) === true ||
    editEnv(readTextFile(files.dotenv).text, variableOf(setting), undefined) !== readTextFile(files.dotenv).text;
  const toEnv = kind === undefined ? inEnv : kind === "env";
  const file = toEnv ? files.dotenv : files.json;
  const written = portable(setting, value, dirname(file));
  const changed = toEnv
    ? await rewrite(file, (old) => editEnv(old, variableOf(setting), asVariable(setting, written)), secret)
    : await rewrite(file, (old) => editJson(ownJson(old, file), setting, written));

  const after = resolveSettings({ ...sources, given: {} });
  const [origin] = after.origins[setting] ?? [];
  const overridden = origin && origin.file !== file ? [`The value from ${describeOrigin(origin)} still wins.`] : [];
  return { setting, files: changed, warnings: [...overridden, ...sideEffects(before, after)] };
}

/** From both of Almanac's files, unless `kind` names one. The name can be an unknown one that a file holds. */
export async function unsetSetting(
  sources: SettingSources,
  word: string,
  kind?: FileKind,
): Promise<Omit<Changed, "setting">> {
  const { json, dotenv } = ownFiles(sources.config);
  const remove = async (key: string, variable: string): Promise<string[]> => [
    ...(kind === "env" ? [] : await rewrite(json, (old) => editJson(ownJson(old, json), key, undefined))),
    ...(kind === "json" ? [] : await rewrite(dotenv, (old) => editEnv(old, variable, undefined))),
  ];
  const asWritten = settingNames.some((name) => name === word || variableOf(name) === word)
    ? []
    : await remove(word, /^(ALMANAC|TDFS4DS)_/i.test(word) ? word : "");
  if (asWritten.length > 0) return { files: asWritten, warnings: [] };
  const setting = settingNamed(word);
  const files = await remove(setting, variableOf(setting));
  const [origin] = resolveSettings({ ...sources, given: {} }).origins[setting] ?? [];
  const remains = origin !== undefined && origin.layer !== "default";
  return { files, warnings: remains ? [`"${setting}" is still set by ${describeOrigin(origin)}.`] : [] };
}

function ownJson(text: string, file: string): string {
  if (!isTdfs4dsJson({ file }, jsonObjectIn(text, file, JSON_EXAMPLE))) return text;
  throw new AlmanacError("INVALID_SETTING", `${file} is tdfs4ds's, and was left as it is. Add --in env.`);
}

/** Gives the file in a list if it changed. */
async function rewrite(file: string, edit: (text: string) => string, secret = false): Promise<string[]> {
  const { text, encode } = readTextFile(file);
  const edited = edit(text);
  if (edited === text && !secret) return [];
  if (text.includes("\uFFFD")) {
    throw new AlmanacError("INVALID_FILE", `${file} is not UTF-8 text, and was left as it is. Save it as UTF-8.`);
  }
  await replaceFile(file, encode(edited), { secret });
  return [file];
}

/** A new file in the working folder hides those of tdfs4ds that were found outside it. */
function sideEffects(before: ResolvedSettings, after: ResolvedSettings): string[] {
  const hidden = before.files
    .filter((file) => !after.files.includes(file))
    .flatMap((file) => {
      const lost = settingNames.filter((name) => before.origins[name]?.[0]?.file === file);
      return lost.length === 0 ? [] : `${file} is no longer read here. It set ${quoteList(lost)}.`;
    });
  return [...hidden, ...after.faults.map(({ message }) => message)];
}
