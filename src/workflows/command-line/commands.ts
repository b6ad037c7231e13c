import type { OperationDescription } from "../../kernel/describe.ts";
import { type Flag, flagOf } from "./flag.ts";
import { choicesOf, isLongText, itemOf, type Shape, shapeOf } from "./shape.ts";

export type CommandDescription = Omit<OperationDescription, "output">;

/** A field of an operation's input, as a flag. */
export interface Field extends Flag {
  readonly shape: Shape;
  readonly required: boolean;
}

export interface Command {
  readonly operation: CommandDescription;
  /** `["process", "run"]`. */
  readonly words: readonly string[];
  /** `almanac process run`. */
  readonly title: string;
  readonly fields: readonly Field[];
  /** The fields that need no flag, in order. */
  readonly positional: readonly Field[];
}

export function commandsOf(operations: readonly CommandDescription[]): Command[] {
  return operations.map(commandOf);
}

export function commandOf(operation: CommandDescription): Command {
  const { properties = {}, required = [] } = operation.input;
  const fields = Object.entries(properties).map(([name, schema]): Field => {
    const shape = shapeOf(schema);
    return {
      name,
      shape,
      required: required.includes(name),
      placeholder: shape.kind === "switch" ? undefined : `<${spellingOf(shape)}>`,
      variadic: shape.kind === "list" || shape.kind === "record",
      description: shape.schema.description ?? "",
      choices: choicesOf(shape),
      default: shape.schema.default,
    };
  });
  const words = operation.name.split(".").map((word) => flagOf(word).slice("--".length));
  const positional = (operation.positional ?? []).flatMap((name) => fields.filter((field) => field.name === name));
  return { operation, words, title: titleOf(words), fields, positional };
}

function spellingOf(shape: Shape): string {
  if (shape.kind === "list") return `${spellingOf(itemOf(shape)).replace(/\.{3}$/, ",k=v")}...`;
  if (shape.kind === "record") return "k=v...";
  if (isLongText(shape)) return "text|@file";
  return shape.schema.enum ? "choice" : shape.kind;
}

export function titleOf(words: readonly string[]): string {
  return ["almanac", ...words].join(" ");
}

/** The commands whose words begin with these. */
export function commandsUnder(commands: readonly Command[], words: readonly string[]): Command[] {
  return commands.filter((command) => words.every((word, index) => command.words[index] === word));
}

export function commandAt(commands: readonly Command[], words: readonly string[]): Command | undefined {
  return commandsUnder(commands, words).find((command) => command.words.length === words.length);
}

/** Turns `"ifExists"` into `--if-exists`. A choice's or an operand's name stays: quoted, it is likely a value. */
export function withFlags(text: string, { fields, positional }: Command): string {
  const values = [...fields.flatMap(({ choices }) => choices ?? []), ...positional.map(({ name }) => name)];
  return text.replaceAll(/"(\w+)"/g, (quoted, name: string) =>
    fields.some((field) => field.name === name) && !values.includes(name) ? flagOf(name) : quoted,
  );
}
