import { type Access, accessLevels } from "../kernel/access.ts";
import { objectKinds } from "../kernel/entry-kinds.ts";
import type { AlmanacError } from "../kernel/errors.ts";
import { toolNameOf } from "../kernel/operation.ts";
import { quoteList } from "../kernel/text.ts";
import { CALL, FIND, SHOW } from "./core-tools.ts";
import type { Served } from "./served.ts";
import { examplesOf, type Toolbox } from "./toolbox.ts";

const COMMANDS_EXPLAINED = 4;

export interface Audience {
  readonly toolbox: Toolbox;
  readonly access: Access;
  /** What a person must do for the model to have that level, ending in the command to run. */
  readonly howToRaise: (needed: Access) => string;
}

/** What a model can do about a failure, whose own message is written for a person at a terminal. */
export function adviceOn(error: AlmanacError, called: Served | undefined, audience: Audience): string | undefined {
  const { code, details, message } = error;
  const needed = accessLevels.find((level) => level === details.needed);
  if (code === "ACCESS_DENIED" && needed) return `No tool can raise the level. ${audience.howToRaise(needed)}`;
  if (message.startsWith(`Invalid input for ${SHOW}:`)) {
    return `The kinds are ${quoteList(objectKinds)}. To learn the kind of a name, call search.`;
  }
  if (called && message.startsWith(`Invalid input for ${called.name}:`)) {
    const [example = {}] = examplesOf(called, audience.access);
    return `An input that works: ${JSON.stringify(example)}. For every field, call ${FIND} with "${called.name}".`;
  }
  const commands = commandsIn(message, audience.toolbox).slice(0, COMMANDS_EXPLAINED);
  if (commands.length === 0) return undefined;
  const flags = / --[a-z]/.test(message) ? ['A flag such as --if-exists is the field "ifExists".'] : [];
  return [...commands.map((operation) => asCall(operation, audience)), ...flags].join(" ");
}

function commandsIn(message: string, toolbox: Toolbox): Served[] {
  const named = [...message.matchAll(/\balmanac ([a-z]+)(?= ([a-z-]+)|)/g)].flatMap(
    ([, noun = "", verb = ""]) => toolbox.named(`${noun} ${verb}`) ?? toolbox.named(noun) ?? [],
  );
  return [...new Set(named)];
}

function asCall(operation: Served, { toolbox, access }: Audience): string {
  const { name, positional = [] } = operation;
  const tool = toolbox.lists(operation, access) ? toolNameOf(operation) : `${CALL} with "operation": "${name}"`;
  const operands =
    positional.length > 0 ? `; the words after the command are ${quoteList(positional, "and then")}` : "";
  return `For "almanac ${name.replace(".", " ")}", call ${tool}${operands}.`;
}
