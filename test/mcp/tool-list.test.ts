import { countTokens } from "gpt-tokenizer";
import { expect, test } from "vitest";
import { z } from "zod";
import { operations } from "../../src/app.ts";
import { accessLevels } from "../../src/kernel/access.ts";
import { toInputSchema } from "../../src/kernel/portable-schema.ts";
import { coreOperations } from "../../src/mcp/core-tools.ts";
import { almanac } from "../support/cli.ts";
import { clientKinds, clientOf, connect } from "./support.ts";

// Listing and finding open no store.
const nowhere = { path: "/nowhere/shop.duckdb" };
const listAt = async (access, given) => (await clientOf(nowhere, { access, ...given })).tools();
const namesOf = (tools) => tools.map(({ name }) => name);
const served = operations.filter(({ terminalOnly }) => !terminalOnly);
const portable = (shape) => toInputSchema(z.toJSONSchema(z.strictObject(shape), { io: "input" }));

/** The only keywords and types that a tool's schema may use, at any depth. */
const PortableSchema = z
  .strictObject({
    type: z.enum(["object", "array", "string", "integer", "number", "boolean"]),
    description: z.string().optional(),
    enum: z.array(z.string()).optional(),
    items: z.lazy(() => PortableSchema).optional(),
    properties: z.lazy(() => z.record(z.string(), PortableSchema)).optional(),
    required: z.array(z.string()).optional(),
  })
  .refine(({ type, items }) => (type === "array") === (items !== undefined), "arrays, and only arrays, have items")
  .refine(({ type, enum: choices }) => type === "string" || !choices, "only text has an enum")
  .refine(({ properties = {}, required = [] }) => required.every((name) => name in properties), "required is unknown");

test.each(accessLevels)("at %s there are at most 15 tools, in 5,000 tokens with the instructions", async (access) => {
  const { tools, client } = await clientOf(nowhere, { access });
  const listed = await tools();
  expect(listed.length).toBeLessThanOrEqual(15);
  expect(namesOf(listed)).toEqual(expect.arrayContaining(["search", "feature_get", "ask", "job_wait"]));
  expect(listed.filter(({ outputSchema }) => !outputSchema)).toEqual([]);
  expect(countTokens(JSON.stringify(listed) + client.getInstructions())).toBeLessThanOrEqual(5000);
});

test("every core tool offers the fields that it names, and all that it requires", async () => {
  const tools = await listAt("admin");
  for (const [name, fields] of Object.entries(coreOperations)) {
    const { inputSchema } = tools.find((tool) => tool.name === name.replace(".", "_"));
    const all = Object.keys(served.find((operation) => operation.name === name).input.shape);
    expect(Object.keys(inputSchema.properties).toSorted()).toEqual((fields === true ? all : fields).toSorted());
    expect(PortableSchema.safeParse(inputSchema).error).toBeUndefined();
  }
});

test("every operation is in a tool set, with schemas that strict clients take", async () => {
  const sets = Object.keys((await (await clientOf(nowhere)).answer("operation_find")).names);
  const tools = await listAt("admin", { toolSets: sets });
  expect(namesOf(tools)).toEqual(expect.arrayContaining(served.map(({ name }) => name.replaceAll(".", "_"))));
  expect(await listAt("admin", { toolSets: "all" })).toEqual(tools);
  for (const { name, description, inputSchema, outputSchema } of tools) {
    expect(name).toMatch(/^[a-z_]{1,64}$/);
    expect(description.length).toBeLessThanOrEqual(1024);
    for (const schema of [inputSchema, outputSchema]) {
      expect(schema).toMatchObject({ type: "object", properties: expect.any(Object) });
      expect({ name, faults: PortableSchema.safeParse(schema).error?.issues ?? [] }).toEqual({ name, faults: [] });
    }
  }
});

test("a tool set adds its noun's operations, and a misspelt one stops the server", async () => {
  const core = namesOf(await listAt("read"));
  const added = namesOf(await listAt("read", { toolSets: "calendar" })).filter((name) => !core.includes(name));
  expect(added).toEqual(["calendar_list", "calendar_show"]);
  const { code, stderr } = await almanac(["mcp", "--tool-sets", "calender"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('Did you mean "calendar"')]);
});

test("every client gets the same list, and the built server has the list of the source", async () => {
  const built = await (await connect([])).tools();
  for (const kind of clientKinds) expect(await listAt("read", { kind })).toEqual(built);
});

test("each operation is found by its name, whole, and by its own summary", async () => {
  const { answer } = await clientOf(nowhere);
  for (const { name, summary, input } of served) {
    const [found, ...others] = (await answer("operation_find", { query: name })).operations;
    expect([found.name, others]).toEqual([name, []]);
    expect(Object.keys(found.inputSchema.properties)).toEqual(Object.keys(input.shape));
    expect(input.safeParse(found.examples[0]).error).toBeUndefined();
    expect(namesOf((await answer("operation_find", { query: summary })).operations)).toContain(name);
  }
});

test("the words of a task find its operation among the first three", async () => {
  const { answer } = await clientOf(nowhere);
  const tasks = {
    "delete a feature": "feature.remove",
    "why is this value wrong": "feature.explain",
    "make labels for churn": "dataset.spine",
    "what breaks if I drop this column": "lineage.impact",
    "distribution of a feature": "feature.profile",
    "forget a customer": "entity.erase",
    "roll back yesterday's run": "run.undo",
    "which runs failed": "run.list",
    "bring everything up to date": "refresh",
    "create a monthly calender": "calendar.define",
    "register an existing table": "source.define",
    "who changed this process": "log",
    "does my SQL leak": "process.audit",
    "a table for scoring": "dataset.snapshot",
  };
  for (const [query, name] of Object.entries(tasks)) {
    expect(namesOf((await answer("operation_find", { query })).operations)).toContain(name);
  }
  expect((await answer("operation_find", { query: "source.load" })).operations[0].here).toBe("It is refused.");
  expect((await answer("operation_find", { query: "zzzz" })).names.run).toContain("run.undo");
});

test("the access level decides which tools are listed, and how they are marked", async () => {
  const byName = async (access) => Object.fromEntries((await listAt(access)).map((tool) => [tool.name, tool]));
  const [read, write] = await Promise.all([byName("read"), byName("write")]);
  expect(read.source_load).toBeUndefined();
  expect(namesOf(Object.values(read).filter(({ annotations }) => !annotations.readOnlyHint))).toEqual(["job_cancel"]);
  expect(write.operation_call.annotations.readOnlyHint).toBe(false);
  expect(read.dataset_join.description).toContain("changes nothing");
  expect(read.dataset_join.description).not.toContain("train.parquet");

  expect(write.dataset_join.description).toContain('"out":"train.parquet"');
  expect(write.source_load.annotations).toMatchObject({ readOnlyHint: false, destructiveHint: true });
  expect(write.feature_get).toEqual(read.feature_get);
});

test("no arguments, nested rows and a name or an id have plain schemas", () => {
  expect(portable({})).toEqual({ type: "object", properties: {} });
  const { properties } = portable({ rows: z.array(z.array(z.unknown())), target: z.union([z.int(), z.string()]) });
  expect(properties).toEqual({
    rows: { type: "array", items: { type: "array", items: { type: "string" } } },
    target: { type: "string" },
  });
});

test("an optional list, a shape used twice and a choice of numbers have plain schemas", () => {
  const range = z.strictObject({ from: z.string() });
  const plainRange = { type: "object", properties: { from: { type: "string" } }, required: ["from"] };
  expect(
    portable({
      names: z.array(z.string()).nullish().describe("Some names"),
      train: range,
      test: range,
      days: z.literal([7, 30]).default(7),
      weeks: z.union([z.literal(1), z.literal(4)]).optional(),
    }),
  ).toEqual({
    type: "object",
    properties: {
      names: { type: "array", description: "Some names", items: { type: "string" } },
      train: plainRange,
      test: plainRange,
      days: { type: "number", description: "One of 7, 30. Default 7" },
      weeks: { type: "number", description: "One of 1, 4" },
    },
    required: ["train", "test"],
  });
});
