import { millisecondsOf } from "../kernel/settings.ts";
import type { Settings } from "../kernel/settings-table.ts";
import type { EmbedOptions } from "./embedding.ts";

const LITTLE_PATIENCE_MS = 5000;

/** How long a server may stay silent, and how often it is asked. */
export function limitsOf(
  settings: Settings,
  { patience = "little" }: EmbedOptions,
): { timeout: number; attempts: number } {
  const [timeout, attempts] = [millisecondsOf(settings.modelTimeout), settings.modelAttempts];
  if (patience !== "little") return { timeout, attempts };
  return { timeout: Math.min(timeout, LITTLE_PATIENCE_MS), attempts: Math.min(attempts, 2) };
}
