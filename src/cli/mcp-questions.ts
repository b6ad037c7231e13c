import { existsSync } from "node:fs";
import { delimiter } from "node:path";
import { type CommonOptions, isCancel, select, text } from "@clack/prompts";
import { type Access, accessLevels } from "../kernel/access.ts";
import { AlmanacError } from "../kernel/errors.ts";
import { absolutePath } from "../kernel/paths.ts";
import { type ClientName, clientNames } from "../mcp/install/client-names.ts";
import { clients } from "../mcp/install/clients.ts";

export interface Choices {
  readonly client: ClientName;
  readonly access: Access;
  readonly folders: readonly string[];
}

const ACCESS_HINTS: Readonly<Record<Access, string>> = {
  read: "search, look up, query and preview; changes nothing",
  write: "also load, define, run and write training sets",
  admin: "also remove, purge and erase",
};

/** Asks for each choice that is not made yet. */
export async function askForChoices(
  made: Partial<Choices>,
  suggestedFolders: readonly string[],
  terminal: CommonOptions = {},
): Promise<Choices> {
  const askClient = (): Promise<ClientName | symbol> =>
    select<ClientName>({
      ...terminal,
      message: "Which client?",
      options: clientNames.map((value) => ({ value, label: clients[value].title })),
    });
  const askAccess = (): Promise<Access | symbol> =>
    select<Access>({
      ...terminal,
      message: "What may its model do in the store?",
      options: accessLevels.map((value) => ({ value, hint: ACCESS_HINTS[value] })),
    });
  const askFolders = (): Promise<string | symbol> =>
    text({
      ...terminal,
      message: `In which folders may it use files? Put ${delimiter} between several.`,
      placeholder: suggestedFolders.join(delimiter) || "none",
      defaultValue: suggestedFolders.join(delimiter),
      validate: (typed) => {
        const missing = foldersIn(typed).find((folder) => !existsSync(folder));
        return missing && `There is no folder ${missing}.`;
      },
    });
  return {
    client: made.client ?? answered(await askClient()),
    access: made.access ?? answered(await askAccess()),
    folders: made.folders ?? foldersIn(answered(await askFolders())),
  };
}

function foldersIn(typed = ""): string[] {
  return typed.split(delimiter).flatMap((part) => (part.trim() ? absolutePath(process.cwd(), part.trim()) : []));
}

export function answered<T>(answer: T | symbol): T {
  if (isCancel(answer)) throw new AlmanacError("CANCELLED", "Cancelled. Nothing was written.");
  return answer as T;
}
