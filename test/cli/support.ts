import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { almanac } from "../support/cli.ts";
import { scratchFolder } from "../support/store.ts";

const SALES = `customer,sold_at,amount
007,2011-01-01 10:00:00,10
007,2011-01-02 10:00:00,5
042,2011-01-02 11:00:00,1200
`;

export const SPEND = "select customer, sum(amount) as spend_total from sales group by customer";

/** A scratch folder to run the binary in. `ok` asserts success and gives standard output. */
export function workplace() {
  const cwd = scratchFolder();
  const write = (name, content) => writeFileSync(join(cwd, name), content);
  const run = (args, options = {}) => almanac(args, { cwd, ...options });
  const ok = async (args, options = {}) => {
    const { code, stdout, stderr } = await run(args, options);
    expect(code, `almanac ${args.join(" ")}: ${stderr}`).toBe(0);
    return stdout;
  };
  const json = async (args, options = {}) => JSON.parse(await ok([...args, "--json"], options));
  return { cwd, write, run, ok, json };
}

/** With a store in the default place, which has the source `sales` and the process `spend`. */
export async function shop() {
  const place = workplace();
  place.write("sales.csv", SALES);
  await place.ok(["source", "load", "sales", "sales.csv", "--time", "sold_at", "--create"]);
  await place.ok(["process", "define", "spend", "--entity", "customer", "--sql", "-"], { input: SPEND });
  return place;
}

/** Skips the test where the program cannot be started, except in CI. */
export function needs(program, { skip }) {
  if (!spawnSync(program, ["--version"], { input: "" }).error) return;
  if (process.env.CI) throw new Error(`${program} is missing.`);
  skip(`needs ${program}`);
}
