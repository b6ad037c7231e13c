import { z } from "zod";
import { Documented, docsGenerate } from "../agent/documenter/operation.ts";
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
    .array(z.enum([...STEPS, "all", "none"]))
    .optional()
    .describe(
      "What models do afterwards: describe it, read its plan, describe what is downstream again, and index it. " +
        "The modelSteps setting decides when left out",
    ),
};

export const stepsOutput = {
  documented: Documented.optional(),
  stepFailures: z.array(z.string()).optional().describe("The definitions stand all the same"),
};
type Followed = z.output<z.ZodObject<typeof stepsOutput>>;

/** Runs the optional steps after definitions have landed. None of their failures fails the call. */
export async function followUp(
  { steps, domain }: { steps?: readonly string[] | undefined; domain?: string | undefined },
  names: readonly string[],
  { settings, invoke }: StoreContext,
): Promise<Followed> {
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
  return { ...(documented && { documented }), ...(failures.length > 0 && { stepFailures: failures }) };
}

export function showFollowUp({ documented, stepFailures = [] }: Followed): Block[] {
  return [...(documented ? docsGenerate.present(documented) : []), ...show.warnings(stepFailures)];
}

/** `process.define` as users get it: the store's own knows nothing of models. */
export const processDefineWithSteps = defineOperation({
  ...processDefine,
  input: processDefine.input.extend(stepsInput),
  output: processDefine.output.extend(stepsOutput),
  async run({ steps, ...input }, context: StoreContext) {
    const defined = await processDefine.run(input, context);
    return { ...defined, ...(await followUp({ ...input, steps }, [defined.name], context)) };
  },
  present: (output) => [...processDefine.present(output), ...showFollowUp(output)],
});
