import { AlmanacError, hasCode } from "../../kernel/errors.ts";
import { redact } from "../../kernel/redact.ts";
import { resolveSettings, type SettingSources } from "../../kernel/settings.ts";
import type { Settings } from "../../kernel/settings-table.ts";
import { type Diagnose, failureOf } from "../doctor/check.ts";
import { anyFailed, type CheckName, type CheckResult } from "../doctor/result.ts";
import { type AiStudio, withAiStudio } from "./ai-studio.ts";
import { prepareSave, type Saved } from "./save.ts";

const CHECKS: readonly CheckName[] = ["tls", "store", "rights", "model", "vectors", "embedding"];

interface MadeStore {
  readonly location: string;
  readonly created: boolean;
}

/** Whoever gives the answers. Each method throws to give up. */
export interface Guide {
  ask(settings: Settings): Promise<Settings>;
  /** Is shown checks of which some failed. */
  correct(settings: Settings, checks: readonly CheckResult[]): Promise<Settings>;
}

export interface Parts {
  readonly guide: Guide;
  readonly studio: AiStudio | undefined;
  readonly diagnose: Diagnose;
  readonly makeStore: (settings: Settings) => Promise<MadeStore>;
}

export interface SetUp extends MadeStore, Saved {
  readonly checks: readonly CheckResult[];
}

/** Asks, tests until all is well, makes the store, and only then writes the settings. */
export async function setUp(sources: SettingSources, { guide, studio, diagnose, makeStore }: Parts): Promise<SetUp> {
  const before = resolveSettings(sources);
  // A file named by --config is about to be made.
  const fault = before.faults.find((one) => !hasCode(one, "FILE_NOT_FOUND"));
  if (fault) throw fault;
  let settings = await guide.ask(withAiStudio(before.settings, studio));
  for (;;) {
    const save = prepareSave(sources, before, settings);
    const checks = (await diagnose({ settings }, { only: CHECKS })).filter(isTelling);
    const made = anyFailed(checks)
      ? undefined
      : await makeStore(settings).catch((error: unknown) => {
          const { message, fix = "" } = failureOf(error);
          checks.push({
            check: "store",
            status: "failed",
            message: redact(message, settings),
            fix: redact(fix, settings),
          });
        });
    if (made) return { ...made, checks, ...(await save()) };
    settings = await guide.correct(settings, checks);
  }
}

/** That there is no store yet is no fault here: making it is then the test. */
function isTelling({ check, status, code }: CheckResult): boolean {
  return status !== "skipped" && !(check === "store" && code === "STORE_NOT_FOUND");
}

/** Takes the flags and variables as they are. */
export const unattended: Guide = {
  ask: async (settings) => settings,
  async correct(_settings, checks) {
    const failures = checks.filter(({ status }) => status === "failed");
    const lines = failures.map(({ check, message, fix }) => `  ${check}: ${message} ${fix ?? ""}`.trimEnd());
    throw new AlmanacError(
      "INVALID_SETTING",
      ["The settings do not work, so nothing was written.", ...lines].join("\n"),
      {
        checks: failures,
      },
    );
  },
};
