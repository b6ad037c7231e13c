import type { Engine } from "../../core/engines/engine.ts";
import { toAlmanacError } from "../../kernel/errors.ts";
import type { Invoke } from "../../kernel/operation.ts";
import type { ResolvedSettings } from "../../kernel/settings.ts";
import type { Settings } from "../../kernel/settings-table.ts";
import type { CheckName, CheckResult } from "./result.ts";

export interface CheckOptions {
  /** Every check when left out. */
  readonly only?: readonly CheckName[] | undefined;
  readonly offline?: boolean | undefined;
  /** For each check. */
  readonly timeout?: string | undefined;
  /** Tools of outside servers to call, each as `server.tool`. */
  readonly call?: readonly string[] | undefined;
  readonly selfTest?: boolean | undefined;
  /** On Teradata, the empty database for the self-test. */
  readonly scratchDatabase?: string | undefined;
  /** Saves the method that the endpoint enforces, and says how that went. */
  readonly pin?: ((method: Settings["modelOutput"]) => Promise<Finding>) | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** The settings to check, with what is known of how they were read. */
export type Examined = Pick<ResolvedSettings, "settings"> & Partial<ResolvedSettings>;

/** Checks any settings, saved or not. It throws only when it is cancelled, and no result holds a secret. */
export type Diagnose = (examined: Examined, options?: CheckOptions) => Promise<CheckResult[]>;

/** What only the app can open. */
export interface Openers {
  readonly engine: (settings: Settings) => Promise<Engine>;
  readonly app: (settings: Settings) => Promise<{ readonly invoke: Invoke; close(): Promise<void> }>;
}

export type Finding = Omit<CheckResult, "check">;

export interface Bench extends Examined {
  readonly options: CheckOptions;
  readonly open: Openers;
  /** The store's engine, which all checks share. */
  readonly engine: () => Promise<Engine>;
  /** Fires at the probe's time limit, or when the caller cancels. */
  readonly signal: AbortSignal;
}

/** One thing to try. A check has one for each subject, or none but a finding that says why. */
export interface Probe {
  readonly subject?: string | undefined;
  /** Whether it uses the network. */
  readonly remote?: boolean;
  /** It is skipped if one of these failed: a check's name, or that and a subject. */
  readonly after?: readonly (CheckName | `${CheckName} ${string}`)[];
  /** It has something to clean up, so it is waited for even once its signal has fired. */
  readonly cleansUp?: boolean;
  readonly run: (bench: Bench) => Promise<Finding | Finding[]> | Finding | Finding[];
}

export interface Check {
  /** The names of the settings that it means nothing without. */
  readonly uses?: RegExp;
  /** Makes no network call. Text is the reason to skip the check. */
  readonly plan: (settings: Settings, options: CheckOptions) => Probe | Probe[] | string;
}

export const ok = (message: string): Finding => ({ status: "ok", message });
export const skipped = (message: string): Finding => ({ status: "skipped", message });
export const warning = (message: string, fix: string): Finding => ({ status: "warning", message, fix });
export const failed = (message: string, fix: string): Finding => ({ status: "failed", message, fix });

/** Our errors end with the next step, which becomes the fix unless a better one is given. */
export function failureOf(error: unknown, fix?: string): Finding {
  const { code, message } = toAlmanacError(error);
  const [, cause, nextStep] = /^(.*[.?!])\s+([A-Z].*)$/s.exec(message) ?? [];
  return { ...failed(cause ?? message, fix ?? nextStep ?? "Put that right, then run almanac doctor again."), code };
}
