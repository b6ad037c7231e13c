import type { Operation } from "../../kernel/operation.ts";
import { shellWord } from "../../kernel/text.ts";

/** The command that makes the same call. It spells only what the demo passes: text, numbers, `true`, lists and keys. */
export function commandLine({ name, positional = [] }: Operation, input: Readonly<Record<string, unknown>>): string {
  const flags = Object.entries(input)
    .filter(([field]) => !positional.includes(field))
    .flatMap(([field, value]) => [`--${field.replaceAll(/[A-Z]/g, "-$&").toLowerCase()}`, ...wordsOf(value)]);
  const operands = positional.flatMap((field) => wordsOf(input[field]));
  return ["almanac", ...name.split("."), ...operands, ...flags].map(shellWord).join(" ");
}

function wordsOf(value: unknown): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  if (Array.isArray(value)) return value.flatMap(wordsOf);
  if (typeof value !== "object" || value === null) return [];
  return [
    Object.entries(value)
      .map((entry) => entry.join("="))
      .join(","),
  ];
}
