import { parse } from "yaml";
import { usageError } from "./usage-error.ts";

export function yamlAsJson(text: string, file: string): string {
  try {
    return JSON.stringify(parse(text, { logLevel: "error" }));
  } catch (error) {
    throw usageError(`${file} is not valid YAML: ${(error as Error).message.replace(/:?\n[^]*/, "")}.`);
  }
}
