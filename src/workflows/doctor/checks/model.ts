import { z } from "zod";
import { hasCode, throwIfCancelled } from "../../../kernel/errors.ts";
import type { Settings } from "../../../kernel/settings-table.ts";
import { didYouMean, quoteList, spellList } from "../../../kernel/text.ts";
import { fetchFor } from "../../../kernel/tls.ts";
import { statusOf } from "../../../models/endpoint.ts";
import { hasChat, openChat } from "../../../models/open-chat.ts";
import { type Bench, type Check, type Finding, failed, failureOf, ok, warning } from "../check.ts";

const MODEL_SETTINGS = /^model(Url|Key|Output)?$/;
const NO_MODEL = "No chat model is set.";
const Models = z.object({ data: z.array(z.object({ id: z.string() })) });

export const model: Check = {
  uses: MODEL_SETTINGS,
  plan(settings) {
    if (!hasChat(settings)) return NO_MODEL;
    const lacking = (["model", "modelUrl"] as const).find((name) => settings[name] === undefined);
    if (lacking === undefined) return { remote: true, after: ["tls modelUrl"], run: greet };
    return { run: () => failed("Only one of model and modelUrl is set.", `Set ${lacking} too, or neither.`) };
  },
};

async function greet({ settings, signal }: Bench): Promise<Finding> {
  const [chat, { HumanMessage }] = await Promise.all([openChat(settings), import("@langchain/core/messages")]);
  try {
    await chat.reply([new HumanMessage("Reply with the word: ready")], { signal });
    return ok(`"${chat.name}" answers.`);
  } catch (error) {
    if (!hasCode(error, "MODEL_UNAVAILABLE")) throw error;
    const status = statusOf(error.details);
    const offered = status === undefined || status === 401 ? [] : await modelsAt(settings, signal);
    if (offered.length > 0 && !offered.includes(chat.name)) {
      const hint = didYouMean(chat.name, offered) || ` It has ${quoteList(offered)}.`;
      return failed(`The endpoint has no model "${chat.name}".`, `Set model to one that it has.${hint}`);
    }
    if (status !== 401 && status !== 403) throw error;
    return failureOf(error, `Set ALMANAC_MODEL_KEY to a key that the endpoint accepts, in the environment or in .env.`);
  }
}

/** None where the endpoint keeps no list. */
async function modelsAt(settings: Settings, signal: AbortSignal): Promise<string[]> {
  const { modelUrl = "", modelKey } = settings;
  try {
    const headers: Record<string, string> = modelKey === undefined ? {} : { authorization: `Bearer ${modelKey}` };
    const response = await fetchFor(settings)(`${modelUrl.replace(/\/+$/, "")}/models`, {
      headers,
      signal,
      redirect: "error",
    });
    return Models.parse(await response.json()).data.map(({ id }) => id);
  } catch {
    throwIfCancelled(signal);
    return [];
  }
}

/** From the strictest. */
const METHODS = ["schema", "tool", "json"] as const;

export const modelOutput: Check = {
  uses: MODEL_SETTINGS,
  plan: (settings) => (hasChat(settings) ? { remote: true, after: ["model"], run: probeMethods } : NO_MODEL),
};

async function probeMethods({ settings, options, signal }: Bench): Promise<Finding> {
  const chat = await openChat(settings);
  const outcomes = await Promise.all(METHODS.map((method) => chat.probe(method, signal)));
  const best = METHODS[outcomes.indexOf("enforced")] ?? "text";
  const summary = `${spellList(METHODS.map((method, at) => `${method} is ${outcomes[at]}`))}.`;
  const found = `Of the methods, ${summary}`;
  if (options.pin) {
    const pinned = await options.pin(best);
    return { ...pinned, message: `${found} ${pinned.message}` };
  }

  // Left to itself, the client settles on the first that is not refused.
  const taken = METHODS.find((_, at) => outcomes[at] !== "refused") ?? "text";
  const used = settings.modelOutput === "auto" ? taken : settings.modelOutput;
  const outcome = outcomes[METHODS.findIndex((method) => method === used)];
  if (outcome === "enforced" || used === best) return ok(`${found} Almanac uses ${used}.`);
  const fix = `Set modelOutput to ${best}, with: almanac doctor --only model-output --pin`;
  return (outcome === "refused" ? failed : warning)(`${found} Almanac uses ${used}.`, fix);
}
