import { randomBytes } from "node:crypto";
import { z } from "zod";
import { datasetShow } from "../../core/browse/datasets.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { type CallContext, call } from "../../kernel/operation.ts";
import { validate } from "../../kernel/validate.ts";
import { ifKnown } from "./catalog.ts";

export const Proposal = z.object({
  id: z.string().describe('Give it as "approve", with the same thread, to build the dataset'),
  operation: z.enum(["dataset.snapshot", "dataset.history", "dataset.join"]),
  input: z.record(z.string(), z.unknown()),
});
export type Proposal = z.infer<typeof Proposal>;

type Context = Pick<CallContext, "invoke" | "operations">;
type Call = Omit<Proposal, "id">;

const Target = z.object({ name: z.string().optional(), into: z.string().optional(), domain: z.string().optional() });

/** Gives the name of the dataset, once it is seen that the call would add it and replace nothing. */
async function checkAdds({ operation, input }: Call, { invoke }: Context): Promise<string> {
  const { name, into, domain } = Target.parse(input);
  const target = name ?? into;
  if (target === undefined || input.out !== undefined || input.ifExists === "replace") {
    throw new AlmanacError(
      "INVALID_INPUT",
      `A proposal only adds a dataset. For ${operation}, give "into", with no "out" and no "ifExists".`,
    );
  }
  // The operations themselves refuse the name of anything that is no dataset.
  const namesake = await ifKnown(call(invoke, datasetShow, { name: target, domain }));
  if (namesake && namesake.store === undefined) {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `The dataset "${target}" exists, and a proposal never replaces one. Nothing was changed. Ask for another name, as in: call it ${target}_2`,
    );
  }
  return target;
}

/**
 * Makes a proposal, and changes nothing. Put it in a `Reply`, and the thread keeps it until it is approved or replaced.
 *
 * @throws {AlmanacError} `INVALID_INPUT` or `ALREADY_EXISTS`.
 */
export async function propose(wanted: Call, context: Context): Promise<Proposal> {
  const operation = context.operations.find(({ name }) => name === wanted.operation);
  if (operation) validate(operation.input, wanted.input, `Invalid input for ${operation.name}`);
  await checkAdds(wanted, context);
  return validate(Proposal, { ...wanted, id: randomBytes(4).toString("hex") }, "Invalid proposal");
}

/** @throws {AlmanacError} `NOT_FOUND` unless `id` is that of the open proposal. */
export function checkOpen(id: string, open: Proposal | undefined): asserts open is Proposal {
  if (open?.id === id) return;
  throw new AlmanacError(
    "NOT_FOUND",
    `This thread has no open proposal "${id}". Nothing was built. Only its latest can be approved, once, with the thread and domain that it came with. Ask for the dataset again.`,
  );
}

/**
 * Builds the thread's proposal, and gives the name of the dataset.
 *
 * @throws {AlmanacError} `NOT_FOUND` unless `id` is that of the open proposal, or `ALREADY_EXISTS`.
 */
export async function build(id: string, open: Proposal | undefined, context: Context): Promise<string> {
  checkOpen(id, open);
  const name = await checkAdds(open, context);
  await context.invoke(open.operation, open.input);
  return name;
}
