import { safeText } from "./safe-text.ts";
import type { Settings } from "./settings-table.ts";

export type Logger = (level: Exclude<Settings["logLevel"], "error">, message: string) => void;

/** Always standard error: standard output belongs to results and to the MCP protocol. */
export function createLogger({ logLevel }: Pick<Settings, "logLevel">): Logger {
  return (level, message) => {
    if (logLevel === "debug" || logLevel === level) process.stderr.write(`almanac ${level}: ${safeText(message)}\n`);
  };
}
