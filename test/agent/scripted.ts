import { onTestFinished } from "vitest";
import { openStore } from "../../src/index.ts";
import { scriptedServer } from "../support/openai-server.ts";

export const say = (content) => ({ content });
export const call = (...calls) => ({ calls: calls.map(([name, input]) => ({ name, input })) });

/** What the tools gave for the model's last calls, as a request holds it. */
export function lastResults({ messages }) {
  const last = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return last.map(({ content }) => JSON.parse(content).data);
}

/** The store, opened with a model that gives these replies in turn. A function is handed the request. */
export async function modelOf({ options }, replies, settings = {}) {
  const { url, requests } = await scriptedServer((body, index) => {
    const reply = replies[index] ?? { status: 400, message: "The script has ended." };
    return typeof reply === "function" ? reply(body) : reply;
  });
  const store = await openStore({ ...options, model: "m", modelUrl: url, ...settings });
  onTestFinished(() => store.close());
  return { store, requests };
}
