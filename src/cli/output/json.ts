import { safeJson } from "../../kernel/safe-text.ts";
import { print } from "./screen.ts";

/** Indented for a terminal, and one line for anything else. */
export function printJson(value: unknown): Promise<void> {
  return print(`${safeJson(value, process.stdout.isTTY ? 2 : 0)}\n`);
}
