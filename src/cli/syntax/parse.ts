import { delimiter } from "node:path";
import { required } from "../../kernel/errors.ts";
import type { SettingSources } from "../../kernel/settings.ts";
import { settingNames, settingsTable } from "../../kernel/settings-table.ts";
import { closestNames, didYouMean, quoteList } from "../../kernel/text.ts";
import { type Command, commandAt, commandsUnder, titleOf } from "../../workflows/command-line/commands.ts";
import { type Flag, flagOf } from "../../workflows/command-line/flag.ts";
import {
  guidedInit,
  type Program,
  type ProgramCall,
  positionalOf,
  programAt,
  programs,
  programsBelow,
} from "../programs.ts";
import { globalFlags, ownFlags } from "./flags.ts";
import { type Given, scan } from "./scan.ts";
import { quoted, usageError } from "./usage-error.ts";

interface StoreChoice {
  readonly sources: SettingSources;
  readonly create: boolean;
}

export interface Call extends StoreChoice {
  readonly kind: "call";
  readonly command: Command;
  /** The words given for each field, with or without its flag. */
  readonly fields: Given;
  /** What `--input` was given. */
  readonly input: string | undefined;
  readonly json: boolean;
  readonly printSql: boolean;
}

export type Request =
  | Call
  | ({ readonly kind: "program"; readonly program: Pick<Program, "run"> } & ProgramCall & StoreChoice)
  | { readonly kind: "help"; readonly topic: readonly string[] }
  | { readonly kind: "version" };

/**
 * Reads no file and checks no value.
 *
 * @param attended - Whether someone is there to answer questions.
 */
export function parseCommandLine(commands: readonly Command[], args: readonly string[], attended = false): Request {
  const words: string[] = [];
  let flags: Given = new Map();
  let rest = args;
  let helpWord = false;
  // One program's name can begin another's, as `mcp` does.
  const isProgram = (): boolean => !!programAt(words) && !programAt([...words, rest[0] ?? ""]);
  const leadsOn = (): boolean =>
    !!programAt(words) || programsBelow(words).length > 0 || commandsUnder(commands, words).length > 0;

  while (!commandAt(commands, words) && !isProgram()) {
    const { given, operands } = scan(rest, globalFlags, { title: titleOf(words), stopAtOperand: true });
    flags = merged(flags, given);
    const [word, ...after] = operands;
    if (word === undefined) return withoutCommand(words, flags, helpWord);
    rest = after;
    if (word === "help") helpWord = true;
    else if (helpWord && words.length === 0 && word === "settings") return { kind: "help", topic: [word] };
    // Messages and tool lists spell `process run` as `process.run`.
    else words.push(...word.split("."));
    if (!leadsOn()) throw unknownCommand(commands, words, after[0]);
  }

  const command = commandAt(commands, words);
  const program = programAt(words);
  const isInit = words.join(" ") === guidedInit.name;
  const fields: readonly Flag[] = isInit ? guidedInit.flags : (command?.fields ?? program?.flags ?? []);
  const title = titleOf(words);
  const discreetly = <T>(read: () => T): T => {
    try {
      return read();
    } catch (error) {
      throw program?.strayWord ? usageError(`${title} ${program.strayWord}. See: ${title} --help`) : error;
    }
  };
  const { given, operands } = discreetly(() => scan(rest, [...fields, ...globalFlags], { title, own: fields }));
  const all = merged(flags, given);
  const isField = (name: string): boolean => fields.some((field) => field.name === name);
  const own = new Map([...all].filter(([name]) => !isField(name)));
  if (helpWord || isOn(own, "help")) return { kind: "help", topic: words };
  if (isOn(own, "version")) return { kind: "version" };

  const sources = { given: settingsIn(all), config: own.get("config")?.at(-1), discover: true };
  const choice = { sources, create: isOn(own, "create") };
  const positional = program ? positionalOf(program) : (command?.positional ?? []);
  const placed = discreetly(() => placeOperands(positional, operands, all, title));
  const values = new Map([...placed].filter(([name]) => isField(name)));
  const json = isOn(own, "json");
  const printSql = isOn(own, "printSql");
  if (printSql && (program || choice.create)) {
    throw usageError(
      program
        ? `${title} does not take --print-sql, and was not started. Give that flag to a command that writes.`
        : "--create would make a store, and --print-sql changes nothing. For a new store's SQL, use: almanac init --print-sql",
    );
  }
  const yes = isInit && values.get("yes")?.at(-1) === "true";
  if (yes && printSql) throw usageError("--yes would save settings, and --print-sql changes nothing. Leave one out.");
  if (yes || (isInit && attended && !json && !printSql && !own.has("store"))) {
    return { kind: "program", program: guidedInit, flags: values, json, sources, create: false };
  }
  if (isInit) values.delete("yes");
  if (program) return { kind: "program", program, flags: values, json: json && !program.ownsOutput, ...choice };
  const input = own.get("input")?.at(-1);
  return { kind: "call", command: required(command, title), fields: values, input, json, printSql, ...choice };
}

/** For a command line that could not be parsed. */
export function wantsJson(args: readonly string[]): boolean {
  const outputTaken = programs.some(({ name, ownsOutput }) => ownsOutput && args.includes(name));
  return args.includes(flagOf(ownFlags.json.name)) && !outputTaken;
}

function merged(first: Given, second: Given): Given {
  const names = [...first.keys(), ...second.keys()];
  return new Map(names.map((name) => [name, [...(first.get(name) ?? []), ...(second.get(name) ?? [])]]));
}

function isOn(flags: Given, name: keyof typeof ownFlags): boolean {
  return flags.get(name)?.at(-1) === "true";
}

function settingsIn(flags: Given): SettingSources["given"] {
  return Object.fromEntries(
    settingNames.flatMap((name) => {
      const values = flags.get(name);
      if (!values) return [];
      const { type } = settingsTable[name];
      if (type === "list") return [[name, values.join(",")]];
      return [[name, type === "paths" ? values.join(delimiter) : values.at(-1)]];
    }),
  );
}

function withoutCommand(words: readonly string[], flags: Given, helpWord: boolean): Request {
  if (isOn(flags, "version")) return { kind: "version" };
  // A person gets help; a script that lost its command must not see success.
  if (helpWord || isOn(flags, "help") || flags.size === 0) return { kind: "help", topic: words };
  throw usageError(`${titleOf(words)} needs a command. See them with: ${titleOf(words)} --help`);
}

/** Operands fill, in order, the positional fields that no flag gave. A list takes all that are left. */
function placeOperands(positional: readonly Flag[], operands: readonly string[], flags: Given, title: string): Given {
  const left = [...operands];
  const placed = new Map<string, string[]>();
  for (const { name, variadic } of positional) {
    if (left.length > 0 && (variadic || !flags.has(name))) placed.set(name, left.splice(0, variadic ? left.length : 1));
  }
  const [extra] = left;
  if (extra === undefined) return merged(placed, flags);
  const hint = operands.length > left.length ? " Put quotes around a value that has spaces or a glob." : "";
  throw usageError(`${title} has no place for ${quoted(extra)}.${hint} See: ${title} --help`);
}

function unknownCommand(commands: readonly Command[], words: readonly string[], next: string | undefined): Error {
  const known = words.slice(0, -1);
  const parent = commandsUnder(commands, known).length > 0 ? known : [];
  const typed = words.at(-1) ?? "";
  const siblings = commandsUnder(commands, parent).flatMap((command) => command.words[parent.length] ?? []);
  const near = closestNames(
    typed,
    parent.length === 0 ? [...siblings, ...programs.map(({ name }) => name), "help"] : siblings,
  );
  // A verb typed without its noun, or before it.
  const withVerb = commands.filter((command) => command.words.at(-1) === typed).map((command) => command.words);
  const swapped = withVerb.filter(([noun = ""]) => next?.startsWith(noun));
  const meant = [swapped, parent.length === 0 ? withVerb : [], near.map((word) => [...parent, word])]
    .find((candidates) => candidates.length > 0)
    ?.map((candidate) => candidate.join(" "));
  const everyName = commands.map((command) => command.words.join(" "));
  const hint = meant ? ` Did you mean ${quoteList(meant, "or", 4)}?` : didYouMean(words.join(" "), everyName);
  const choices = parent.length > 0 ? ` ${titleOf(parent)} takes ${quoteList(siblings, "or")}.` : "";
  return usageError(`There is no command ${quoted(words.join(" "))}.${hint}${choices} See: ${titleOf(parent)} --help`);
}
