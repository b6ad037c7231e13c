import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { binary, libraryEntry, startNode } from "./support/cli.ts";
import { csv } from "./support/facts.ts";
import { newStore } from "./support/store.ts";

const pages = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)];
const SPEND = "select customer_id, sum(amount) as spend_30d, count(*) as orders_30d from sales group by customer_id";

function examplesOf(page) {
  const blocks = [...readFileSync(page, "utf8").matchAll(/^```(\w+)\n(.*?)^```/gms)];
  const code = (...languages) => blocks.filter(([, language]) => languages.includes(language)).map((block) => block[2]);
  // Examples that need a server of the reader's own are left out.
  const local = (text) => !text.includes("://");
  return {
    scripts: code("js", "ts").filter(local),
    commands: code("sh").filter((text) => /^almanac /m.test(text) && local(text)),
  };
}

/** The files that the examples name and, unless a page starts from nothing, the store that the README builds. */
async function readersFolder(empty) {
  const { store, write, folder } = await newStore();
  const days = Array.from({ length: 150 }, (_, index) => new Date(Date.UTC(2010, 11, 1 + index, 12)).toISOString());
  const sales = days.flatMap((day, index) =>
    [17850, 12347].map((customer) => [customer, index + 0.5, ["FR", "UK"][customer % 2], day]),
  );
  write("sales.csv", csv("customer_id,amount,country,sold_at", sales));
  write(
    "labels.csv",
    csv("customer_id,ts,churned", [
      [17850, "2011-01-10", 0],
      [12347, "2011-01-20", 1],
    ]),
  );
  write("spend.sql", SPEND);
  write(
    "definitions/largest.sql",
    "---\nentity: customer_id\n---\nselect customer_id, max(amount) as largest from sales group by 1",
  );
  write("node_modules/almanac-store/package.json", '{ "type": "module", "exports": "./index.js" }');
  write("node_modules/almanac-store/index.js", `export * from ${JSON.stringify(libraryEntry)};`);
  chmodSync(write("bin/almanac", `#!/bin/sh\nexec "${process.execPath}" "${binary}" "$@"\n`), 0o755);
  if (!empty) {
    await store.source.load({ name: "sales", files: [`${folder}/sales.csv`], time: "sold_at" });
    await store.process.define({ name: "spend", entity: ["customer_id"], sql: SPEND, lookback: "30 days" });
    await store.process.backfill({ from: "2011-01-01", to: "2011-01-31", every: "5 days" });
  }
  return { write, folder };
}

/** A page's examples run in order, on one `store`. Each has its own scope, but the one that opens the store. */
function asModule(scripts) {
  const opens = (text) => text.includes("openStore(");
  const opening = 'const store = await (await import("almanac-store")).openStore({ path: "shop.duckdb" });';
  return [scripts.some(opens) ? "" : opening, ...scripts.map((text) => (opens(text) ? text : `{\n${text}}`))].join(
    "\n",
  );
}

// The reference is made from the operations, whose examples the command line's tests parse.
const withExamples = pages.filter(
  (page) => !page.endsWith("reference.md") && Object.values(examplesOf(page)).flat().length > 0,
);

test.for(withExamples)("the examples in %s run", async (page) => {
  const { scripts, commands } = examplesOf(page);
  const { write, folder } = await readersFolder(
    [...scripts, ...commands].some((text) => /create: true|--create/.test(text)),
  );
  const script = await startNode([write("examples.mjs", asModule(scripts))], { cwd: folder }).done;
  expect(script).toMatchObject({ code: 0, stderr: "" });
  const env = { ...process.env, PATH: `${folder}/bin:${process.env.PATH}`, ALMANAC_STORE: "shop.duckdb" };
  const shell = spawnSync("bash", ["-euo", "pipefail", "-c", commands.join("\n")], {
    cwd: folder,
    env,
    encoding: "utf8",
  });
  expect(shell.status === 0 ? "ran" : shell.stderr).toBe("ran");
});

test.for(pages)("the links in %s lead somewhere", (page) => {
  const links = [...readFileSync(page, "utf8").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
  const broken = links.filter(([, path, anchor]) => {
    const target = path === "" ? page : join(dirname(page), path);
    if (!existsSync(target) || anchor === undefined) return !existsSync(target);
    const headings = [...readFileSync(target, "utf8").matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading.toLowerCase(),
    );
    return !headings.some((heading) => heading.replaceAll(/[^\w -]/g, "").replaceAll(" ", "-") === anchor);
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
