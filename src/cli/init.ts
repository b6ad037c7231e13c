import { diagnose } from "../app.ts";
import { init } from "../core/store-operations.ts";
import { show } from "../kernel/presentation.ts";
import { spellList } from "../kernel/text.ts";
import { presentChecks } from "../workflows/doctor/result.ts";
import { aiStudioIn } from "../workflows/setup/ai-studio.ts";
import { setUp, unattended } from "../workflows/setup/set-up.ts";
import { createStore, present } from "./execute.ts";
import { printJson } from "./output/json.ts";
import type { ProgramCall } from "./programs.ts";

export async function setUpFolder({ sources, flags, json }: ProgramCall): Promise<void> {
  const studio = aiStudioIn(process.env);
  const guide =
    flags.get("yes")?.at(-1) === "true" ? unattended : new (await import("./init-questions.ts")).Interview(studio);
  const done = await setUp(sources, { guide, studio, diagnose, makeStore: createStore });
  if (json) return printJson(done);
  await present([
    ...(done.checks.length > 0 ? presentChecks(done.checks) : []),
    show.text(done.files.length > 0 ? `Wrote ${spellList(done.files)}.` : "The settings were saved already."),
    ...init.present(done),
    ...show.warnings(done.warnings),
  ]);
}
