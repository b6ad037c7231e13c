import { dirname } from "node:path";
import { type Replacement, replaceFiles } from "../../core/files/output.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { type ResolvedSettings, resolveSettings, type SettingSources } from "../../kernel/settings.ts";
import { isTdfs4dsJson, JSON_EXAMPLE, unknownSetting } from "../../kernel/settings-entries.ts";
import { ownFiles } from "../../kernel/settings-files.ts";
import { type SettingName, settingNames, variableOf } from "../../kernel/settings-table.ts";
import { jsonObjectIn, readTextFile } from "../../kernel/settings-text.ts";
import { holdsSecret, readSetting } from "../../kernel/settings-values.ts";
import { didYouMean, quoteList } from "../../kernel/text.ts";
import { editEnv, editJson } from "./edit-text.ts";
import { asVariable, portable } from "./export.ts";
import { ignoreEnv } from "./git-ignore.ts";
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
  if (name !== undefined) return name;
  if (didYouMean(bare, settingNames)) throw unknownSetting(word);
  // So may a word that is like no name.
  throw new AlmanacError("INVALID_SETTING", "Unknown setting. See their names with: almanac config show --all");
}

/** Edits of the two settings files, held in memory until all are known to be possible. */
export class Edits {
  readonly #sources: SettingSources;
  readonly #files: { readonly json: string; readonly dotenv: string };
  readonly #before: ResolvedSettings;
  readonly #edited = new Map<string, Replacement & { readonly text: string }>();

  constructor(sources: SettingSources) {
    this.#sources = { ...sources, given: {} };
    this.#files = ownFiles(sources.config);
    this.#before = resolveSettings(this.#sources);
  }

  /**
   * Unless `kind` says where: in `.env` if it is a secret or a `.env` sets it now, and otherwise in the JSON file.
   *
   * @returns The file that it goes in.
   */
  set(setting: SettingName, text: string, kind?: FileKind): string {
    const value = readSetting(setting, text, "this command", process.cwd());
    const secret = holdsSecret(setting, value);
    if (secret && kind === "json") {
      throw new AlmanacError(
        "INVALID_SETTING",
        "A JSON file takes no secret. Nothing was changed. Leave out --in json.",
      );
    }
    const { json, dotenv } = this.#files;
    const inEnv =
      secret ||
      this.#before.origins[setting]?.some(({ file }) => file === dotenv) === true ||
      editEnv(readTextFile(dotenv).text, variableOf(setting), undefined) !== readTextFile(dotenv).text;
    const toEnv = kind === undefined ? inEnv : kind === "env";
    const file = toEnv ? dotenv : json;
    const written = portable(setting, value, dirname(file));
    if (toEnv) this.#edit(file, (old) => editEnv(old, variableOf(setting), asVariable(setting, written)), secret);
    else this.#edit(file, (old) => editJson(ownJson(old, file), setting, written));
    return file;
  }

  remove(key: string, variable: string, kind?: FileKind): void {
    const { json, dotenv } = this.#files;
    if (kind !== "env") this.#edit(json, (old) => editJson(ownJson(old, json), key, undefined));
    if (kind !== "json") this.#edit(dotenv, (old) => editEnv(old, variable, undefined));
  }

  /** Gives the files that changed, and the settings as they were and are. */
  async save(): Promise<{ files: string[]; before: ResolvedSettings; after: ResolvedSettings }> {
    const { dotenv } = this.#files;
    // Before the secret is there for git to see.
    const ignoring = this.#edited.get(dotenv)?.secret ? await ignoreEnv(dirname(dotenv)) : [];
    await replaceFiles([...this.#edited.values()]);
    return {
      files: [...ignoring, ...this.#edited.keys()],
      before: this.#before,
      after: resolveSettings(this.#sources),
    };
  }

  #edit(file: string, edit: (text: string) => string, secret = false): void {
    const { text: saved, encode } = readTextFile(file);
    const earlier = this.#edited.get(file);
    const old = earlier?.text ?? saved;
    const text = edit(old);
    if (text === old && !secret) return;
    if (saved.includes("\uFFFD")) {
      throw new AlmanacError("INVALID_FILE", `${file} is not UTF-8 text, and was left as it is. Save it as UTF-8.`);
    }
    this.#edited.set(file, { file, text, content: encode(text), secret: secret || earlier?.secret === true });
  }
}

/** Warns if the setting does not come from `file`, or without one, if it comes from anywhere. */
export function overridesOf(setting: SettingName, file: string | undefined, { origins }: ResolvedSettings): string[] {
  const [origin] = origins[setting] ?? [];
  if (origin === undefined) return [];
  if (file !== undefined) return origin.file === file ? [] : [`The value from ${describeOrigin(origin)} still wins.`];
  return origin.layer === "default" ? [] : [`"${setting}" is still set by ${describeOrigin(origin)}.`];
}

export async function setSetting(
  sources: SettingSources,
  setting: SettingName,
  text: string,
  kind?: FileKind,
): Promise<Changed> {
  const edits = new Edits(sources);
  const file = edits.set(setting, text, kind);
  const { files, before, after } = await edits.save();
  return { setting, files, warnings: [...overridesOf(setting, file, after), ...sideEffects(before, after)] };
}

/** From both of Almanac's files, unless `kind` names one. The name can be an unknown one that a file holds. */
export async function unsetSetting(
  sources: SettingSources,
  word: string,
  kind?: FileKind,
): Promise<Omit<Changed, "setting">> {
  const edits = new Edits(sources);
  if (!settingNames.some((name) => name === word || variableOf(name) === word)) {
    edits.remove(word, /^(ALMANAC|TDFS4DS)_/i.test(word) ? word : "", kind);
    const { files } = await edits.save();
    if (files.length > 0) return { files, warnings: [] };
  }
  const setting = settingNamed(word);
  edits.remove(setting, variableOf(setting), kind);
  const { files, after } = await edits.save();
  return { files, warnings: overridesOf(setting, undefined, after) };
}

function ownJson(text: string, file: string): string {
  if (!isTdfs4dsJson({ file }, jsonObjectIn(text, file, JSON_EXAMPLE))) return text;
  throw new AlmanacError("INVALID_SETTING", `${file} is tdfs4ds's, and was left as it is. Add --in env.`);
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
