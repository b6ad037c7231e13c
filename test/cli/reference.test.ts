import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { exitCodes } from "../../src/cli/failure.ts";
import { referencePage } from "../../src/cli/reference.ts";

test("docs/reference.md is up to date", () => {
  const upToDate = readFileSync("docs/reference.md", "utf8") === referencePage();
  expect(upToDate, "docs/reference.md is out of date. Regenerate it with: node scripts/reference.mjs").toBe(true);
});

test("docs/cli.md lists every exit code", () => {
  const manual = readFileSync("docs/cli.md", "utf8");
  for (const [kind, code] of Object.entries(exitCodes)) expect(manual).toContain(`| ${code} | ${kind} |`);
});
