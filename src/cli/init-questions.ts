import { type CommonOptions, log, password, select, text } from "@clack/prompts";
import { AlmanacError, hasCode, toAlmanacError } from "../kernel/errors.ts";
import { safeLine, safeText } from "../kernel/safe-text.ts";
import {
  isServerUrl,
  isTeradataUrl,
  isTrinoUrl,
  type SettingName,
  type Settings,
  settingsTable,
} from "../kernel/settings-table.ts";
import { readSetting } from "../kernel/settings-values.ts";
import { destinationOf, logsOnWithToken } from "../kernel/sign-in/destinations.ts";
import { login } from "../kernel/sign-in/login.ts";
import { signedInToken } from "../kernel/sign-in/token.ts";
import { splitPassword } from "../kernel/store-url.ts";
import { portable } from "../workflows/config/export.ts";
import type { CheckResult } from "../workflows/doctor/result.ts";
import type { AiStudio } from "../workflows/setup/ai-studio.ts";
import type { Guide } from "../workflows/setup/set-up.ts";
import { showInvitation } from "./login.ts";
import { answered } from "./mcp-questions.ts";

type Answers = Partial<Settings>;
type Topic = "store" | "model" | "embedding" | "vectors" | "trust";

/** The questions of `almanac init`. What is set already is offered as each one's answer. */
export class Interview implements Guide {
  readonly #studio: AiStudio | undefined;
  readonly #terminal: CommonOptions;

  constructor(studio: AiStudio | undefined, terminal: CommonOptions = {}) {
    this.#studio = studio;
    this.#terminal = terminal;
  }

  ask(settings: Settings): Promise<Settings> {
    if (this.#studio) log.info(`This is Teradata AI Studio, so some answers are filled in.`, this.#terminal);
    return this.#cover(["store", "model", "embedding"], settings);
  }

  async correct(settings: Settings, checks: readonly CheckResult[]): Promise<Settings> {
    const failures = checks.filter(({ status }) => status === "failed");
    for (const { check, message, fix = "" } of failures)
      log.error(safeText(`${check}: ${message}\n${fix}`), this.#terminal);
    const next = await this.#choose("What now?", "correct", {
      correct: "Correct the answers",
      again: "Test them again",
      quit: "Quit, and write nothing",
    });
    if (next === "quit") throw new AlmanacError("CANCELLED", "Cancelled. Nothing was written.");
    return this.#cover(next === "again" ? [] : [...new Set(failures.map(topicOf))], settings);
  }

  async #cover(topics: readonly Topic[], from: Settings): Promise<Settings> {
    let settings = from;
    const questions: Record<Topic, () => Promise<Answers>> = {
      store: () => this.#store(settings),
      model: () => this.#model(settings),
      embedding: () => this.#embedding(settings),
      vectors: async () => ({
        vectorIndex: await this.#choose<Settings["vectorIndex"]>(
          "Where should vectors be kept?",
          settings.vectorIndex,
          {
            [settings.vectorIndex]: `Still in ${settings.vectorIndex}`,
            store: "With the store",
          },
        ),
      }),
      trust: async () => ({ caBundle: await this.#setting("caBundle", "The authority's PEM file", settings.caBundle) }),
    };
    for (const topic of topics) settings = { ...settings, ...(await questions[topic]()) };
    await this.#signIn(settings);
    log.step("Testing the answers", this.#terminal);
    return settings;
  }

  async #store(settings: Settings): Promise<Answers> {
    const { store } = settings;
    const now = engineOf(store);
    const engine = await this.#choose(
      "Where should the store be?",
      this.#studio && now === "duckdb" ? "teradata" : now,
      {
        duckdb: "DuckDB: a file, with nothing to install",
        postgres: "PostgreSQL",
        teradata: "Teradata",
        trino: "Trino, with Iceberg tables",
      },
    );
    if (engine === "duckdb") {
      const file = engine === now ? store : settingsTable.store.default;
      return { store: await this.#setting("store", "Its file", file, (typed) => isServerUrl(typed) && "Give a path.") };
    }
    const old = engine === now ? splitPassword(store) : undefined;
    const user = engine === "teradata" && this.#studio?.user ? `${encodeURIComponent(this.#studio.user)}@` : "";
    const form = `${engine}://user@host/${engine === "trino" ? "catalog/schema" : "database"}`;
    const typed = await this.#setting("store", `Its URL, as ${form}`, old?.store ?? `${engine}://${user}`, (url) => {
      const fits = isServerUrl(url) && url.toLowerCase().startsWith(engine) && URL.canParse(url) && new URL(url).host;
      if (!fits) return `Write it as ${form}.`;
      return splitPassword(url).store !== url && "Leave the password out. It is asked for next, unseen.";
    });
    const url = new URL(typed);
    const same = old !== undefined && URL.canParse(old.store) && destinationOf(old.store) === destinationOf(typed);
    if (engine === "teradata") {
      return this.#teradata(
        url,
        settings,
        same ? { ...settings, teradataPassword: old.password ?? settings.teradataPassword } : {},
      );
    }
    if (engine === "trino")
      return this.#trino(typed, same ? { ...settings, trinoPassword: old.password ?? settings.trinoPassword } : {});
    const secret = await this.#secret("teradataPassword", "The password", same ? old.password : undefined);
    url.password = encodeURIComponent(secret ?? "");
    return { store: url.href };
  }

  /** @param kept - Has the secrets that were given for this same server. */
  async #teradata(url: URL, settings: Settings, kept: Answers): Promise<Answers> {
    const withToken = logsOnWithToken(url.href);
    const way = await this.#choose(
      "How do you log on?",
      withToken ? (kept.teradataLogdata ? "token" : "browser") : "password",
      {
        password: "With a password",
        browser: "By signing in with a browser",
        token: "With a JWT that I have",
      },
    );
    if (way !== "password") url.searchParams.set("logmech", "JWT");
    else if (withToken) url.searchParams.delete("logmech");
    const answers = { store: url.href, teradataPassword: undefined, teradataLogdata: undefined };
    if (way === "browser") {
      return {
        ...answers,
        oauthIssuer: await this.#setting("oauthIssuer", "The OAuth issuer's URL", settings.oauthIssuer),
        oauthClient: await this.#setting(
          "oauthClient",
          "The client id",
          settings.oauthClient ?? this.#studio?.oauthClient,
        ),
      };
    }
    const name = way === "token" ? "teradataLogdata" : "teradataPassword";
    return { ...answers, [name]: await this.#secret(name, `The ${way}`, kept[name]) };
  }

  /** @param kept - Has the secrets that were given for this same cluster. */
  async #trino(store: string, kept: Answers): Promise<Answers> {
    const way = await this.#choose("How do you log on?", kept.trinoToken ? "token" : "password", {
      password: "With a password, or by name alone",
      token: "With a JWT that I have",
    });
    const name = way === "token" ? "trinoToken" : "trinoPassword";
    const secret = await this.#secret(name, `The ${way}`, kept[name]);
    const database = "The postgres:// URL of the database for the catalog, with its password";
    const trinoPostgres = await this.#secret("trinoPostgres", database, kept.trinoPostgres);
    return { store, trinoPassword: undefined, trinoToken: undefined, [name]: secret, trinoPostgres };
  }

  async #model({ model, modelUrl, modelKey }: Settings): Promise<Answers> {
    const suggested = modelUrl ?? this.#studio?.modelUrl;
    const use = await this.#choose("Use a chat model?", suggested ? "api" : "none", {
      none: "No: everything works without one",
      api: "Yes, at an OpenAI-compatible API",
    });
    if (use === "none") return { model: undefined, modelUrl: undefined, modelKey: undefined };
    const url = await this.#setting("modelUrl", "The chat API's URL, usually ending in /v1", suggested);
    return {
      modelUrl: url,
      model: await this.#setting("model", "The chat model's name", model),
      modelKey: await this.#secret("modelKey", "The chat API's key", keyFor(url, [modelUrl, modelKey])),
    };
  }

  async #embedding(settings: Settings): Promise<Answers> {
    const { embeddingModel, embeddingUrl, embeddingKey, modelUrl, modelKey } = settings;
    const now = embeddingModel === "none" ? "none" : embeddingUrl ? "api" : "local";
    const use = await this.#choose("How should search find things by meaning?", now, {
      local: "With a small model on this machine, fetched on first use",
      api: "With an OpenAI-compatible API",
      none: "Not at all: keywords only",
    });
    const name = use === now ? embeddingModel : undefined;
    if (use !== "api") {
      return { embeddingModel: use === "none" ? use : name, embeddingUrl: undefined, embeddingKey: undefined };
    }
    const url = await this.#setting("embeddingUrl", "The embedding API's URL", embeddingUrl ?? modelUrl);
    const key = keyFor(url, [embeddingUrl, embeddingKey], [modelUrl, modelKey]);
    return {
      embeddingUrl: url,
      embeddingModel: await this.#setting("embeddingModel", "The embedding model's name", name),
      embeddingKey: await this.#secret("embeddingKey", "The embedding API's key", key),
    };
  }

  /** A failure is only shown: the store's check then fails too, and leads back to the questions. */
  async #signIn(settings: Settings): Promise<void> {
    if (!logsOnWithToken(settings.store) || settings.teradataLogdata !== undefined) return;
    await signedInToken(settings, settings.store)
      .catch(async (error: unknown) => {
        if (!hasCode(error, "SIGN_IN_NEEDED")) throw error;
        await login(settings, { invite: showInvitation });
      })
      .catch((error: unknown) => log.error(safeText(toAlmanacError(error).message), this.#terminal));
  }

  async #choose<Value extends string>(
    message: string,
    initialValue: NoInfer<Value>,
    labels: Partial<Record<Value, string>>,
  ): Promise<Value> {
    const options = Object.entries<string | undefined>(labels).map(([value, label = value]) => ({ value, label }));
    return answered(await select<string>({ ...this.#terminal, message, options, initialValue })) as Value;
  }

  async #setting(
    name: SettingName,
    message: string,
    now = "",
    objection: (typed: string) => string | false = () => false,
  ): Promise<string> {
    const typed = await text({
      ...this.#terminal,
      message,
      initialValue: safeLine(portable(name, now, process.cwd()) as string),
      validate: (value = "") =>
        value.trim() === "" ? "This needs an answer." : objection(value.trim()) || faultIn(name, value.trim()),
    });
    return valueOf(name, answered<string>(typed).trim());
  }

  async #secret(name: SettingName, what: string, kept: string | undefined): Promise<string | undefined> {
    const typed = await password({
      ...this.#terminal,
      message: `${what} (Enter ${kept === undefined ? "for none" : "keeps the present one"})`,
      validate: (value) => (value?.trim() ? faultIn(name, value) : undefined),
    });
    const secret = answered<string | undefined>(typed);
    return secret?.trim() ? valueOf(name, secret) : kept;
  }
}

function engineOf(store: string): "duckdb" | "postgres" | "teradata" | "trino" {
  if (isTeradataUrl(store)) return "teradata";
  if (isTrinoUrl(store)) return "trino";
  return isServerUrl(store) ? "postgres" : "duckdb";
}

function valueOf(name: SettingName, typed: string): string {
  return readSetting(name, typed, "this answer", process.cwd()) as string;
}

function faultIn(name: SettingName, typed: string): string | undefined {
  try {
    valueOf(name, typed);
    return undefined;
  } catch (error) {
    return toAlmanacError(error).message;
  }
}

/** A key is offered again only for the server that it was given for. */
function keyFor(url: string, ...known: [url: string | undefined, key: string | undefined][]): string | undefined {
  return known.find(([other, key]) => other && key && destinationOf(other) === destinationOf(url))?.[1];
}

function topicOf({ check, subject, fix = "", message }: CheckResult): Topic {
  if (`${message} ${fix}`.includes("caBundle")) return "trust";
  const about = check === "tls" ? (subject ?? "") : check;
  if (about.startsWith("model")) return "model";
  if (about.startsWith("embedding")) return "embedding";
  return /^(vector|chroma)/.test(about) ? "vectors" : "store";
}
