import { AlmanacError } from "../kernel/errors.ts";
import type { Settings } from "../kernel/settings-table.ts";
import type { Chat } from "./chat.ts";

export function hasChat({ model, modelUrl }: Settings): boolean {
  return (model ?? modelUrl) !== undefined;
}

/** Loads the client, which is slow to import. Nothing is sent yet. */
export async function openChat(settings: Settings): Promise<Chat> {
  const { model, modelUrl: url, modelKey: key } = settings;
  if (model === undefined || url === undefined) {
    throw new AlmanacError(
      "MODEL_UNAVAILABLE",
      "This needs a chat model. Set ALMANAC_MODEL to its name and ALMANAC_MODEL_URL to an OpenAI-compatible API, with ALMANAC_MODEL_KEY if that needs one.",
    );
  }
  const { Chat } = await import("./chat.ts");
  return new Chat({ model, url, key }, settings);
}
