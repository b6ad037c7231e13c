import { AlmanacError, toAlmanacError } from "../../../kernel/errors.ts";
import type { Invoke } from "../../../kernel/operation.ts";
import { isServerUrl, isTeradataUrl, type Settings } from "../../../kernel/settings-table.ts";
import { type Bench, type Check, type Finding, failed, failureOf, ok } from "../check.ts";
import { type Scratch, scratchFor } from "../scratch.ts";
import { needsDownload } from "./search.ts";
import { STORE_SETTINGS } from "./store.ts";

type Call = (name: string, input?: object) => Promise<unknown>;
type Rows = { rows: Record<string, unknown>[] };

export const selfTest: Check = {
  uses: STORE_SETTINGS,
  plan({ store }, { selfTest: wanted, scratchDatabase }) {
    if (!wanted) return "It writes, so it runs only with --self-test.";
    if (isTeradataUrl(store) && scratchDatabase === undefined)
      return "A Teradata database holds one store. Name an empty one for the test with --scratch-database.";
    return { remote: isServerUrl(store), after: ["store", "rights", "vectors", "embedding"], cleansUp: true, run };
  },
};

/** Works in a store of its own beside the user's, which is thus never written to. */
async function run(bench: Bench): Promise<Finding[]> {
  const { settings: given, options, signal } = bench;
  const remote = given.embeddingUrl !== undefined || given.vectorIndex !== "store";
  const withVectors = given.embeddingModel !== "none" && !(options.offline && remote) && !(await needsDownload(given));
  const scratch = await scratchFor(bench);
  const settings: Settings = {
    ...given,
    ...scratch.settings,
    ...(!withVectors && { embeddingModel: "none", vectorIndex: "store" }),
    access: "admin",
    domain: "default",
    modelSteps: "off",
  };
  let step = "init";
  let finding: Finding;
  try {
    const app = await bench.open.app(settings);
    try {
      await exercise(
        callerOf(app.invoke, signal, (name) => (step = name)),
        withVectors,
      );
    } finally {
      await app.close();
    }
    const vectors = withVectors ? ", and searched by meaning." : ". Vectors were not tried.";
    finding = ok(`A scratch store was made, loaded, run, joined and looked up${vectors}`);
  } catch (error) {
    const failure = failureOf(error);
    finding = { ...failure, message: `At ${step}: ${failure.message}` };
  }
  return [finding, ...(await cleanUp(scratch, settings, step))];
}

function callerOf(invoke: Invoke, signal: AbortSignal, onStep: (name: string) => void): Call {
  return (name, input) => {
    onStep(name);
    return invoke(name, input, { signal });
  };
}

async function exercise(call: Call, withVectors: boolean): Promise<void> {
  const sales = [10, 32].map((amount, month) => ({ customer: 1, amount, sold_at: `2024-0${month + 1}-10T00:00:00Z` }));
  await call("init");
  await call("source.load", { name: "selftest_sales", rows: sales, time: "sold_at" });
  const sql = "select customer, sum(amount) as spend from selftest_sales group by customer";
  await call("process.define", { name: "selftest_spend", entity: ["customer"], sql });
  for (const at of ["2024-02-01", "2024-03-01"]) await call("process.run", { names: ["selftest_spend"], at });
  const spine = "select customer, sold_at from selftest_sales where amount = 32";
  await call("dataset.join", { spine, time: "sold_at", features: ["spend"], into: "selftest_training" });
  expectSpend(await call("sql.query", { sql: "select spend from selftest_training" }), 10);
  expectSpend(await call("feature.get", { features: ["spend"], keys: [{ customer: 1 }] }), 42);
  if (!withVectors) return;
  await call("index.update");
  const { hits, warnings = [] } = (await call("search", { query: "spend" })) as {
    hits: unknown[];
    warnings?: string[];
  };
  if (hits.length === 0 || warnings.length > 0)
    throw new AlmanacError("INDEX_UNAVAILABLE", warnings[0] ?? "It found nothing. Check the index's server.");
}

function expectSpend(result: unknown, expected: number): void {
  const { rows } = result as Rows;
  if (rows.length !== 1 || Number(rows[0]?.spend) !== expected)
    throw new Error(`the spend should be ${expected}, and the rows were ${JSON.stringify(rows)}`);
}

/** Takes no signal: it runs after Ctrl-C too. The store goes even if the vectors cannot. */
async function cleanUp(scratch: Scratch, settings: Settings, step: string): Promise<Finding[]> {
  const findings: Finding[] = [];
  const indexed = step === "index.update" || step === "search";
  for (const [what, remove] of [
    ["vectors", () => (indexed ? scratch.removeVectors(settings) : undefined)],
    ["store", () => scratch.remove()],
  ] as const) {
    try {
      await remove();
    } catch (error) {
      const message = `The scratch ${what} could not be removed: ${toAlmanacError(error).message}`;
      findings.push(
        failed(
          message,
          what === "store"
            ? `Remove ${scratch.place}.`
            : "Remove the newest collection whose name starts with almanac.",
        ),
      );
    }
  }
  return findings;
}
