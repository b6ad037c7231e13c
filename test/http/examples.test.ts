import { execFile, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { codeBlocks, inLanguage, readersFolder } from "../support/examples.ts";
import { duckdb } from "../support/store.ts";
import { eventsOf, serve } from "./support.ts";

const run = promisify(execFile);
const examples = (page, language) => inLanguage(codeBlocks(readFileSync(page, "utf8")), language);
const direct = { ...process.env, no_proxy: "127.0.0.1" };

async function readersServer(settings) {
  const { store, folder, write } = await readersFolder();
  const { url } = await serve({ path: `${folder}/shop.duckdb`, folder }, settings);
  return { store, folder, write, url };
}

test("docs/python.md goes from a DataFrame to a DataFrame, and keeps its types", async ({ skip }) => {
  const env = { ...direct, PYTHONPATH: process.env.ALMANAC_TEST_PYTHON ?? process.env.PYTHONPATH };
  const findable = "import importlib.util as u; assert u.find_spec('pandas') and u.find_spec('pyarrow')";
  const missing = !process.env.CI && spawnSync("python3", ["-c", findable], { env }).status !== 0;
  skip(missing, "needs python3 with pandas and pyarrow: set ALMANAC_TEST_PYTHON to the folder that holds them");
  const token = "0123456789abcdef".repeat(2);
  const { folder, write, url } = await readersServer({ token });
  const code = [...examples("docs/python.md", "python"), readFileSync("test/http/python-types.py", "utf8")];
  const options = { cwd: folder, env: { ...env, ALMANAC_URL: url, ALMANAC_TOKEN: token } };
  await run("python3", [write("examples.py", code.join("\n"))], options);
  expect(JSON.parse(readFileSync(`${folder}/train.receipt.json`, "utf8")).result.rowCount).toBe(3);
});

test("the requests in docs/http.md run", async ({ skip }) => {
  skip(!process.env.CI && spawnSync("curl", ["--version"]).status !== 0, "needs curl");
  const { folder, url } = await readersServer();
  await duckdb(`copy (from '${folder}/labels.csv') to '${folder}/labels.parquet'`);
  const outputs = [];
  for (const command of examples("docs/http.md", "sh").filter((text) => text.startsWith("curl"))) {
    const local = command.replace("http://127.0.0.1:4680", url);
    outputs.push((await run("bash", ["-c", local], { cwd: folder, env: direct })).stdout);
  }
  expect(JSON.parse(outputs[0]).rows).toMatchObject([{ customer_id: 17850 }]);
  expect(eventsOf(outputs[1]).at(-1)).toMatchObject(["result", { intent: "definition" }]);
  expect(await duckdb(`select orders_30d::int as n from '${folder}/train.parquet'`)).toEqual([{ n: 30 }, { n: 30 }]);
});
