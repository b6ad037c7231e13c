import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shop, workplace } from "../cli/support.ts";

test("a missing store points to the one that was probably meant", async () => {
  const { cwd, write, run } = workplace();
  const failure = async (args, folder = ".") => (await run(["info", ...args], { cwd: join(cwd, folder) })).stderr;
  expect(await failure([])).not.toContain("Did you mean");
  write("my shop.duckdb", "");
  expect(await failure([])).toContain("almanac.duckdb. Did you mean --store 'my shop.duckdb'? Check");
  expect(await failure(["--store", "my shpo.duckdb"])).toContain('Did you mean "my shop.duckdb"?');
  write("almanac.duckdb", "");
  mkdirSync(join(cwd, "a", "b"), { recursive: true });
  expect(await failure([], "a/b")).toContain("Did you mean --store ../../almanac.duckdb?");
  expect(await failure(["--store", "a"])).toContain("is a folder");
});

test("a left-out name and keys that are the wrong way round are named as such", async () => {
  const { write, run } = await shop();
  write("labels.csv", "buyer,ts\n007,2011-01-02\n");
  const failure = async (line) => (await run(line.split(" "))).stderr;
  expect(await failure("source load sales.csv")).toContain('a source named "sales.csv"');
  expect(await failure("dataset join labels.csv --time ts --features spend --keys buyer=customer")).toContain(
    "as in customer=buyer",
  );
});
