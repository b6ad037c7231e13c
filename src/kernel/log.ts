import { redact } from "./redact.ts";
import { safeJson, safeText } from "./safe-text.ts";
import type { Settings } from "./settings-table.ts";

/** @param fields - For the format `json` alone. They must hold no token, question or secret. */
export type Logger = (level: Settings["logLevel"], message: string, fields?: object) => void;

/** Always standard error: standard output belongs to results and to the MCP protocol. */
export function createLogger(settings: Settings): Logger {
  const { logLevel, logFormat } = settings;
  return (level, text, fields) => {
    if (level !== "error" && logLevel !== "debug" && logLevel !== level) return;
    const message = redact(text, settings);
    const line =
      logFormat === "json"
        ? safeJson({ time: new Date().toISOString(), level, message, ...fields }, 0)
        : `almanac ${level}: ${safeText(message)}`;
    process.stderr.write(`${line}\n`);
  };
}
