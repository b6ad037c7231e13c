import { Command, CommanderError, Option } from "commander";
import { closestNames } from "../../kernel/text.ts";
import { type Flag, flagOf } from "../../workflows/command-line/flag.ts";
import { quoted, usageError } from "./usage-error.ts";

/** By flag name, each value in the order given. A switch gives `true` or `false`, as text. */
export type Given = ReadonlyMap<string, readonly string[]>;

interface Scan {
  readonly given: Given;
  readonly operands: readonly string[];
}

interface ScanOptions {
  /** The command so far, for messages. */
  readonly title: string;
  /** The command's own flags, which a message lists. */
  readonly own?: readonly Flag[];
  /** Leave everything from the first operand on to a later scan. */
  readonly stopAtOperand?: boolean;
}

/** Sorts words into flags and operands. Of two flags with one name, the first counts. */
export function scan(args: readonly string[], flags: readonly Flag[], options: ScanOptions): Scan {
  const { title, stopAtOperand } = options;
  const given = new Map<string, string[]>();
  const parser = new Command()
    .exitOverride()
    .configureOutput({ outputError: () => undefined })
    .passThroughOptions(stopAtOperand ?? false);
  for (const flag of flags) {
    for (const [option, preset] of optionsOf(flag)) {
      if (parser.options.some(({ long }) => long === option.long)) continue;
      parser.addOption(option).on(`option:${option.name()}`, (value?: string) => {
        const values = given.get(flag.name) ?? [];
        values.push(value ?? preset);
        given.set(flag.name, values);
      });
    }
  }

  const operands: string[] = [];
  try {
    for (let rest = [...args]; rest.length > 0; ) {
      const parsed = parser.parseOptions(rest);
      const [unknown, ...after] = parsed.unknown;
      // No flag has a space in its name: this is text, such as SQL that opens with a comment.
      if (unknown !== undefined && !/^[^=]*\s/.test(unknown)) throw unknownFlag(unknown, flags, options);
      for (const operand of [...parsed.operands, ...parsed.unknown.slice(0, 1)]) operands.push(operand);
      rest = after;
    }
  } catch (error) {
    if (!(error instanceof CommanderError && error.code === "commander.optionMissingArgument")) throw error;
    throw usageError(`${args.at(-1)} needs a value. See: ${title} --help`);
  }
  return { given, operands };
}

/** Each option, with the value that it stands for when it takes none. */
function optionsOf({ name, short, placeholder, variadic }: Flag): [Option, string][] {
  const long = flagOf(name);
  const alias = short ?? (long === `--${name}` ? undefined : `--${name}`);
  const spellings = alias ? `${alias}, ${long}` : long;
  if (placeholder) return [[new Option(`${spellings} <value${variadic ? "..." : ""}>`), ""]];
  return [
    [new Option(spellings), "true"],
    [new Option(`--no${long.slice(1)}`), "false"],
  ];
}

function unknownFlag(word: string, flags: readonly Flag[], { title, own = [] }: ScanOptions): Error {
  const [typed = word] = word.split("=");
  const known = flags.find(({ name }) => typed === flagOf(name) || typed === `--${name}`);
  if (known) return usageError(`${typed} takes no value. Give it alone, or give --no${flagOf(known.name).slice(1)}.`);
  const names = flags.map(({ name }) => flagOf(name).slice(2));
  const closest = closestNames(typed.replace(/^-+/, ""), names).map((name) => `--${name}`);
  const hint = closest.length > 0 ? ` Did you mean ${closest.join(" or ")}?` : "";
  // A synonym, such as --start for --from, is close to nothing, or to the wrong flag.
  const choices = own.length > 0 ? ` It takes ${own.map(({ name }) => flagOf(name)).join(", ")}.` : "";
  return usageError(`${title} has no flag ${quoted(typed)}.${hint}${choices} See: ${title} --help`);
}
