import { Help } from "commander";
import { groupBy } from "../kernel/collections.ts";
import { type Command, commandAt, commandsUnder, titleOf, withFlags } from "../workflows/command-line/commands.ts";
import { type Flag, flagOf } from "../workflows/command-line/flag.ts";
import { spell } from "../workflows/command-line/spell.ts";
import type { Screen } from "./output/screen.ts";
import { guidedInit, type Program, positionalOf, programAt, programs, programsBelow } from "./programs.ts";
import { ownFlags, settingFlags } from "./syntax/flags.ts";

const WIDEST = 110;

/** The way through the main job. Of the operations, the CLI knows only these names. */
export const firstSteps = ["demo", "init", "source.load", "process.define", "process.backfill", "dataset.join"];

type ShownFlag = Flag & { readonly required?: boolean };
type Item = readonly [term: string, description: string];

/** Lays help out for one screen. Each method gives a paragraph, or nothing when it has nothing to say. */
class Page {
  readonly #help = new Help();
  readonly #paint: Screen["paint"];
  readonly #width: number;

  constructor({ width = 100, paint }: Screen) {
    this.#paint = paint;
    this.#width = Math.min(width, WIDEST);
    this.#help.helpWidth = this.#width;
    this.#help.minWidthToWrap = 20;
  }

  usage(line: string): string {
    return `${this.#paint("bold", "Usage:")} ${line}`;
  }

  prose(text = ""): string {
    return this.#help.boxWrap(text, this.#width);
  }

  list(heading: string, items: readonly Item[]): string {
    const termWidth = Math.max(...items.map(([term]) => term.length));
    return this.#section(
      heading,
      items.map(([term, text]) => this.#help.formatItem(this.#paint("cyan", term), termWidth, text, this.#help)),
    );
  }

  /** Long lines break between their parts, with a backslash, so that they can still be pasted. */
  examples(examples: readonly (readonly string[])[]): string {
    const lines = examples.map(([title, ...parts]) =>
      parts.reduce((text, part) => {
        const column = text.length - text.lastIndexOf("\n") - 1;
        return `${text}${column + ` ${part} \\`.length > this.#width ? " \\\n    " : " "}${part}`;
      }, `  ${title}`),
    );
    return this.#section("Examples", lines);
  }

  #section(heading: string, lines: readonly string[]): string {
    return lines.length === 0 ? "" : [this.#paint("bold", `${heading}:`), ...lines].join("\n");
  }
}

/** @param topic - A command's or a program's words, the first of them, `settings`, or none for the root. */
export function helpOn(topic: readonly string[], commands: readonly Command[], screen: Screen): string {
  return `${paragraphsOn(topic, commands, new Page(screen)).filter(Boolean).join("\n\n")}\n`;
}

function paragraphsOn(topic: readonly string[], commands: readonly Command[], page: Page): string[] {
  const command = commandAt(commands, topic);
  if (command) return commandHelp(command, page);
  if (topic.length === 0) return rootHelp(commands, page);
  const program = programAt(topic);
  if (program) return programHelp(program, page);
  const under = [
    ...commandsUnder(commands, topic).map(({ words, operation }) => ({ words, summary: operation.summary })),
    ...programsBelow(topic).map(({ name, summary }) => ({ words: name.split(" "), summary })),
  ];
  if (under.length === 0) return settingsHelp(page);
  return [
    page.usage(`${titleOf(topic)} <command> [flags]`),
    page.list(
      "Commands",
      under.map(({ words, summary }) => [words.slice(topic.length).join(" "), summary]),
    ),
    `For flags and examples: ${titleOf(topic)} <command> --help`,
  ];
}

function rootHelp(commands: readonly Command[], page: Page): string[] {
  const first = firstSteps.flatMap((name) => commands.filter(({ operation }) => operation.name === name));
  const single = commands.filter((command) => command.words.length === 1 && !first.includes(command));
  const byNoun = groupBy(
    commands.filter(({ words }) => words.length > 1),
    ({ words }) => words[0] ?? "",
  );
  const summarize = ({ words, operation }: Command): Item => [words.join(" "), operation.summary];
  const common = [...settingFlags.filter(({ name }) => name === "store"), ownFlags.json, ownFlags.version];
  return [
    page.prose("Almanac is a temporal feature store: SQL in, leak-free training sets out."),
    page.usage("almanac <command> [flags]"),
    page.list("To begin", first.map(summarize)),
    page.list(
      "Commands, by what they work on",
      [...byNoun].map(([noun, group]) => [noun, group.map(({ words }) => words.slice(1).join(" ")).join(", ")]),
    ),
    page.list("Other commands", [...single.map(summarize), ...programs.map(programItem)]),
    page.list("Flags", common.map(flagItem)),
    "For a command's flags and examples: almanac <command> --help\nFor the flags that all commands take: almanac help settings",
  ];
}

function commandHelp(command: Command, page: Page): string[] {
  const { operation, fields, positional } = command;
  const items = fields
    .toSorted((a, b) => Number(b.required) - Number(a.required))
    .map((field) => flagItem({ ...field, description: withFlags(field.description, command) }));
  const guided = operation.name === guidedInit.name ? guidedInit : undefined;
  items.push(...(guided?.flags.map(flagItem) ?? []));
  return [
    page.usage(usageOf(command)),
    page.prose(`${operation.summary}. ${withFlags(operation.description ?? "", command)}`.trim()),
    page.prose(guided?.description),
    page.examples(operation.examples.map((example) => spell(command, example))),
    page.list("Flags", operation.effect === "read" ? items : [...items, flagItem(ownFlags.printSql)]),
    page.prose(
      `${positional.length > 0 ? `The flag can be left out of ${positional.map(({ name }) => flagOf(name)).join(" and ")}. ` : ""}For --store, --json and the rest: almanac help settings`,
    ),
  ];
}

export function usageOf({ title, positional }: { title: string; positional: readonly ShownFlag[] }): string {
  const operands = positional.map(({ name, variadic, required }) => {
    const operand = `${name}${variadic ? "..." : ""}`;
    return required ? `<${operand}>` : `[${operand}]`;
  });
  return [title, ...operands, "[flags]"].join(" ");
}

function programHelp(program: Program, page: Page): string[] {
  const { name, summary, description, examples, flags = [], settings = [], defaults = {} } = program;
  const title = titleOf([name]);
  const listed = settings.flatMap((setting) =>
    settingFlags
      .filter((flag) => flag.name === setting)
      .map((flag): Flag => Object.assign({}, flag, { default: defaults[setting] ?? flag.default })),
  );
  return [
    page.usage(usageOf({ title, positional: positionalOf(program) })),
    page.prose(`${summary}. ${description}`),
    page.examples(examples.map((parts) => [title, ...parts])),
    page.list("Flags", [...flags, ...listed, ownFlags.config, ownFlags.create].map(flagItem)),
    page.list("Commands", programsBelow([name]).map(programItem)),
    page.prose("For the other settings: almanac help settings"),
  ];
}

function programItem({ name, summary }: Program): Item {
  return [name, summary];
}

function settingsHelp(page: Page): string[] {
  return [
    page.prose("Every command takes these flags, before or after its name."),
    page.list("Settings", settingFlags.map(flagItem)),
    page.list("Other flags", Object.values(ownFlags).map(flagItem)),
    page.prose(
      "A setting can also come from a variable (--lock-timeout is ALMANAC_LOCK_TIMEOUT), from .env, or from " +
        'almanac.json ("lockTimeout"). Flags win, then those in that order. To see which did: almanac config show',
    ),
  ];
}

function flagItem(flag: ShownFlag): Item {
  const { name, placeholder, choices = [], default: fallback } = flag;
  const long = fallback === true ? `--[no-]${flagOf(name).slice(2)}` : flagOf(name);
  const shown = typeof fallback === "string" ? fallback : JSON.stringify(fallback);
  const notes = [
    flag.required ? "required" : "",
    choices.join(", "),
    fallback === undefined || fallback === false ? "" : `default: ${shown}`,
  ].filter(Boolean);
  const description = `${flag.description}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`;
  return [placeholder ? `${long} ${placeholder}` : long, description.trim()];
}
