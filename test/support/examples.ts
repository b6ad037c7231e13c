import { spawnSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { binary, libraryEntry, startNode } from "./cli.ts";
import { csv } from "./facts.ts";
import { newStore } from "./store.ts";

const SPEND = "select customer_id, sum(amount) as spend_30d, count(*) as orders_30d from sales group by customer_id";

/** The fenced blocks of a Markdown text, those in lists too. */
export function codeBlocks(markdown) {
  return [...markdown.matchAll(/^( *)```(\w*)\n(.*?)^\1```/gms)].map(([whole, indent, language, text]) => ({
    whole,
    language,
    text: text.replaceAll(new RegExp(`^${indent}`, "gm"), ""),
  }));
}

export const inLanguage = (blocks, ...languages) =>
  blocks.filter(({ language }) => languages.includes(language)).map(({ text }) => text);

export const pages = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

export function examplesOf(page) {
  const blocks = codeBlocks(readFileSync(page, "utf8"));
  const code = (...languages) => inLanguage(blocks, ...languages);
  // Examples that need a server of the reader's own are left out.
  const local = (text) => !text.includes("://");
  return {
    scripts: code("js", "ts").filter(local),
    commands: code("sh").filter((text) => /^almanac /m.test(text) && local(text)),
  };
}

/** The files that the examples name and, unless a page starts from nothing, the store that the README builds. */
export async function readersFolder(empty) {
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
  return { store, write, folder };
}

/** A page's examples run in order, on one `store`. Each has its own scope, but the one that opens the store. */
function asModule(scripts) {
  const opens = (text) => text.includes("openStore(");
  const opening = 'const store = await (await import("almanac-store")).openStore({ path: "shop.duckdb" });';
  return [scripts.some(opens) ? "" : opening, ...scripts.map((text) => (opens(text) ? text : `{\n${text}}`))].join(
    "\n",
  );
}

export async function expectScriptsRun(scripts, { write, folder }) {
  if (scripts.length === 0) return;
  const result = await startNode([write("examples.mjs", asModule(scripts))], { cwd: folder }).done;
  expect(result).toMatchObject({ code: 0, stderr: "" });
}

export function expectCommandsRun(commands, folder) {
  const env = { ...process.env, PATH: `${folder}/bin:${process.env.PATH}`, ALMANAC_STORE: "shop.duckdb" };
  const shell = spawnSync("bash", ["--norc", "-euo", "pipefail", "-c", commands.join("\n")], {
    cwd: folder,
    env,
    encoding: "utf8",
  });
  expect(shell.status === 0 ? "ran" : shell.stderr).toBe("ran");
}
