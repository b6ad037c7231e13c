import { z } from "zod";
import { Documented, docsGenerate } from "../agent/documenter/operation.ts";
import { Advice, adviceOf, showAdvice } from "../agent/optimizer/advice.ts";
import { sqlOptimize } from "../agent/optimizer/operations.ts";
import { processDefine } from "../core/processes/define.ts";
import type { StoreContext } from "../core/store-access.ts";
import { toAlmanacError } from "../kernel/errors.ts";
import { call, defineOperation } from "../kernel/operation.ts";
import { type Block, show } from "../kernel/presentation.ts";
import { hasChat } from "../models/open-chat.ts";
import { indexUpdate } from "../vector/index-operation.ts";

const STEPS = ["describe", "plans", "cascade", "index"] as const;
type Step = (typeof STEPS)[number];

export const stepsInput = {
  steps: z
    .array(z.enum([...STEPS, "optimize", "all", "none"]))
    .optional()
    .describe(
      "What models do afterwards: describe it, read its plan, describe what is downstream again, and index it. " +
        "optimize recommends faster SQL, and is not among all. " +
        "The modelSteps setting decides when left out",
    ),
};

export const stepsOutput = {
  documented: Documented.optional(),
  optimized: z.array(Advice).optional().describe("Nothing of it is applied"),
  stepFailures: z.array(z.string()).optional().describe("The definitions stand all the same"),
};
type Followed = z.output<z.ZodObject<typeof stepsOutput>>;

/** Runs the optional steps after definitions have landed. None of their failures fails the call. */
export async function followUp(
  { steps, domain }: { steps?: readonly string[] | undefined; domain?: string | undefined },
  changed: readonly { kind: string; name: string }[],
  { settings, invoke }: StoreContext,
): Promise<Followed> {
  const names = changed.map(({ name }) => name);
  const byDefault = settings.modelSteps === "on" ? (hasChat(settings) ? ["all"] : ["index"]) : [];
  const wants = (step: Step): boolean => (steps ?? byDefault).some((asked) => asked === step || asked === "all");
  const failures: string[] = [];
  const noted = (error: unknown): undefined => {
    const { kind, message } = toAlmanacError(error);
    if (kind === "cancelled") throw error;
    failures.push(message);
    return undefined;
  };
  const [plans, cascade] = [wants("plans"), wants("cascade")];
  const documents = names.length > 0 && (wants("describe") || plans || cascade);
  const documented = documents
    ? await call(invoke, docsGenerate, { names: [...names], plans, cascade, domain }).catch(noted)
    : undefined;
  if (wants("index")) await call(invoke, indexUpdate, {}).catch(noted);
  const optimized: Advice[] = [];
  for (const { name } of steps?.includes("optimize") ? changed.filter(({ kind }) => kind === "process") : []) {
    const report = await call(invoke, sqlOptimize, { process: name, domain }).catch(noted);
    if (report) optimized.push(adviceOf(report));
  }
  return {
    ...(documented && { documented }),
    ...(optimized.length > 0 && { optimized }),
    ...(failures.length > 0 && { stepFailures: failures }),
  };
}

export function showFollowUp({ documented, optimized = [], stepFailures = [] }: Followed): Block[] {
  return [
    ...(documented ? docsGenerate.present(documented) : []),
    ...optimized.flatMap(showAdvice),
    ...show.warnings(stepFailures),
  ];
}

/** `process.define` as users get it: the store's own knows nothing of models. */
export const processDefineWithSteps = defineOperation({
  ...processDefine,
  input: processDefine.input.extend(stepsInput),
  output: processDefine.output.extend(stepsOutput),
  async run({ steps, ...input }, context: StoreContext) {
    const defined = await processDefine.run(input, context);
    return { ...defined, ...(await followUp({ ...input, steps }, [{ kind: "process", name: defined.name }], context)) };
  },
  present: (output) => [...processDefine.present(output), ...showFollowUp(output)],
});
