import { inspect } from "node:util";
import { errorCodes } from "../kernel/errors.ts";
import { isSecret, type SettingSpec, settingNames, settingsTable, variableOf } from "../kernel/settings-table.ts";
import { type Command, commandsOf, type Field, titleOf } from "../workflows/command-line/commands.ts";
import { flagOf } from "../workflows/command-line/flag.ts";
import { choicesOf, entryOf, itemOf, type Shape, typesOf } from "../workflows/command-line/shape.ts";
import { spell } from "../workflows/command-line/spell.ts";
import { descriptions } from "./descriptions.ts";
import { exitCodes } from "./failure.ts";
import { usageOf } from "./help.ts";
import { positionalOf, programs } from "./programs.ts";

/** The text of docs/reference.md. */
export function referencePage(): string {
  const commands = commandsOf(descriptions);
  const paragraphs = [
    "# Reference",
    "Every [operation](#operations), [setting](#settings) and [error code](#error-codes). [The command line](cli.md) " +
      "explains how values are written.\nThis page is generated from the code by `node scripts/reference.mjs`.",
    "## Operations",
    "An operation's effect is the access level that it needs. One that only previews may need less.",
    table(
      ["Operation", "Effect", "Summary"],
      descriptions.map(({ name, effect, summary }) => [
        `[${code(name)}](#${name.replaceAll(".", "").toLowerCase()})`,
        effect,
        prose(summary),
      ]),
    ),
    ...commands.flatMap(operationSection),
    "## Programs",
    "These commands are no operations, so only the command line has them. Each explains itself with `--help`.",
    table(
      ["Command", "Summary"],
      programs.map((program) => [
        code(usageOf({ title: titleOf([program.name]), positional: positionalOf(program) })),
        prose(program.summary),
      ]),
    ),
    "## Settings",
    "Later sources win: the default, `almanac.json`, `.env`, the environment, then flags or the options of " +
      "`openStore`, where `store` is called `path`.",
    table(
      ["Setting", "Flag", "Variable", "Value", "Default", "Description"],
      settingNames.map((name) => {
        const spec: SettingSpec = settingsTable[name];
        const value = spec.choices?.map(code).join(", ") ?? spec.type;
        const spellings = [code(name), isSecret(name) ? "" : code(flagOf(name)), code(variableOf(name))];
        return [...spellings, value, defaultText(spec.default), prose(spec.description)];
      }),
    ),
    "## Error codes",
    "Codes are stable; messages are not.",
    table(
      ["Code", "Kind", "Exit code", "Meaning"],
      Object.entries(errorCodes).map(([name, [kind, meaning]]) => [
        code(name),
        kind,
        String(exitCodes[kind]),
        prose(meaning),
      ]),
    ),
  ];
  return `${paragraphs.filter(Boolean).join("\n\n")}\n`;
}

function operationSection(command: Command): string[] {
  const { name, summary, description = "", effect, job, examples } = command.operation;
  const calls = examples.map((example) => {
    const input = inspect(example, { depth: null, breakLength: 100, compact: 5, maxStringLength: null });
    return `await store.${name}(${input === "{}" ? "" : input});`;
  });
  return [
    `### ${name}`,
    prose(`${summary}. ${description}`.trim()),
    `Effect: ${effect}${job ? ", recorded as a job" : ""}. Command: ${code(usageOf(command))}`,
    table(["Field", "Flag", "Type", "Default", "Description"], command.fields.map(fieldRow)),
    fenced("ts", calls),
    fenced(
      "sh",
      examples.map((example) => spell(command, example).join(" ")),
    ),
  ];
}

function fieldRow(field: Field): string[] {
  const fallback = field.required ? "required" : defaultText(field.default);
  return [code(field.name), code(flagOf(field.name)), typeText(field.shape), fallback, prose(field.description)];
}

function typeText(shape: Shape): string {
  if (shape.kind === "list") return `list of ${typeText(itemOf(shape))}`;
  if (shape.kind === "record") {
    const keys = Object.keys(shape.schema.properties ?? {});
    return keys.length > 0 ? code(`{ ${keys.join(", ")} }`) : `record of ${typeText(entryOf(shape, ""))}`;
  }
  if (shape.schema.enum) return choicesOf(shape).map(code).join(", ");
  return typesOf(shape.schema).join(" or ") || "any value";
}

function defaultText(value: unknown): string {
  if (value === undefined) return "";
  return code(typeof value === "string" ? value : JSON.stringify(value));
}

function code(text: string): string {
  return `\`${text}\``;
}

/** Descriptions are plain text, in which Markdown would take a glob for emphasis and `$at` for mathematics. */
function prose(text: string): string {
  return text.replaceAll(/[*<$\\]/g, "\\$&");
}

function fenced(language: string, lines: readonly string[]): string {
  return lines.length === 0 ? "" : [`\`\`\`${language}`, ...lines, "```"].join("\n");
}

function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return "";
  return [header, header.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|").replaceAll("\n", " ")).join(" | ")} |`)
    .join("\n");
}
