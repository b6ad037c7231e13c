import { diagnose } from "../../src/app.ts";
import { resolveSettings } from "../../src/kernel/settings.ts";

export const examine = (given, options = {}, config?: string) => diagnose(resolveSettings({ given, config }), options);

/** The warnings and failures, a line each. */
export const complaints = (checks) =>
  checks
    .filter(({ status }) => status === "failed" || status === "warning")
    .map(({ check, status, message, fix }) => `${check} ${status}: ${message} Fix: ${fix}`);

export const resultOf = (checks, name) => checks.find(({ check }) => check === name);
