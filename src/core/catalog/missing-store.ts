import { AlmanacError } from "../../kernel/errors.ts";
import { isServerUrl } from "../../kernel/settings-table.ts";
import { shellWord } from "../../kernel/text.ts";

export function storeNotFound(location: string): AlmanacError {
  return new AlmanacError(
    "STORE_NOT_FOUND",
    `There is no Almanac store at ${location}. Check the ${isServerUrl(location) ? "URL and the schema" : "path"}, or make one with: almanac init --store ${shellWord(location)} (in the library, create: true).`,
    { location },
  );
}
