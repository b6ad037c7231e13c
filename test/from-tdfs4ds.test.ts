import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { z } from "zod";
import { operations } from "../src/app.ts";
import { programs } from "../src/cli/programs.ts";
import { errorCodes } from "../src/kernel/errors.ts";
import { settingNames, variableOf } from "../src/kernel/settings-table.ts";

const page = readFileSync("docs/from-tdfs4ds.md", "utf8");

const names = new Set([
  ...programs.map(({ name }) => `almanac ${name}`),
  ...settingNames.map(variableOf),
  ...Object.keys(errorCodes),
]);

// The page's only other code. Anything more must be added here, so that no misspelt name passes for an example.
const literals = new Set([
  "$at",
  "--print-sql",
  "?views=",
  "ALMANAC_CONFIG",
  "almanac process run --at … --force",
  "almanac.json",
  "spend_v2.total as total_new",
  "store.process.run({ at, force })",
  "total_LAG_1D",
  "total_LEAD_1MO",
  "upload_features",
]);

/** The code in a text, less that of its tables' first column, which is tdfs4ds's. */
function codeIn(markdown) {
  return [...markdown.replaceAll(/^\|[^|]*\|/gm, "").matchAll(/`([^`]+)`/g)].map(([, code]) => code);
}

/** What is wrong with code of the form `operation` or `operation(option, option: value)`. */
function faultsOf(code) {
  if (names.has(code) || literals.has(code)) return [];
  const [, name, options] = /^([a-z.]+)(?:\((.+)\))?$/.exec(code) ?? [];
  const operation = operations.find((candidate) => candidate.name === name);
  if (!operation) return [`${code} does not exist`];
  return (options?.split(", ") ?? []).flatMap((written) => {
    const [option, value] = written.split(": ");
    const schema = operation.input.shape[option];
    if (!schema) return [`${name} has no option ${option}`];
    const taken = value === undefined || [value, [value]].some((form) => z.safeParse(schema, form).success);
    return taken ? [] : [`${option} of ${name} cannot be ${value}`];
  });
}

test("every operation, option, value, setting and error code that the page names exists", () => {
  const code = codeIn(page);
  expect(code.length).toBeGreaterThan(100);
  expect(code.flatMap(faultsOf)).toEqual([]);
});

test.for([
  ["Call `process.rollOut`.", "process.rollOut does not exist"],
  ["| `check_configuration` | `checkup` |", "checkup does not exist"],
  ["| `run` | `process.run(at, order)` |", "process.run has no option order"],
  ["| `run` | `process.run(onFailure: raise)` |", "onFailure of process.run cannot be raise"],
  ["| `document` | `process.define(steps: document)` |", "steps of process.define cannot be document"],
  ["| `force_compute` | `force` |", "force does not exist"],
  ["| `SCHEMA` | `ALMANAC_DATABASE` |", "ALMANAC_DATABASE does not exist"],
  ["| `launch_app` | `almanac app` |", "almanac app does not exist"],
])("the check rejects %s", ([text, fault]) => {
  expect(codeIn(text).flatMap(faultsOf)).toEqual([fault]);
});
