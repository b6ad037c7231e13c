import { expect, test } from "vitest";
import { z } from "zod";
import { operations } from "../../src/app.ts";
import { toInputSchema } from "../../src/kernel/portable-schema.ts";
import { clientKinds, connect } from "./support.ts";

const listAt = async (access, kind) => (await connect(["--access", access], { kind })).tools();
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

test("every operation but those that make a store is a tool, with a schema that strict clients take", async () => {
  const tools = await listAt("admin");
  const served = operations.filter(({ terminalOnly }) => !terminalOnly);
  expect(tools.map(({ name }) => name)).toEqual(served.map(({ name }) => name.replaceAll(".", "_")));
  for (const { name, description, inputSchema } of tools) {
    expect(name).toMatch(/^[a-z_]{1,64}$/);
    expect(description.length).toBeLessThanOrEqual(1024);
    expect(inputSchema).toMatchObject({ type: "object", properties: expect.any(Object) });
    expect({ name, faults: PortableSchema.safeParse(inputSchema).error?.issues ?? [] }).toEqual({ name, faults: [] });
  }
});

test("every client gets the same list", async () => {
  const [first, ...others] = await Promise.all(clientKinds.map((kind) => listAt("read", kind)));
  for (const other of others) expect(other).toEqual(first);
});

test("the access level decides which tools are listed, and how they are marked", async () => {
  const byName = async (access) => Object.fromEntries((await listAt(access)).map((tool) => [tool.name, tool]));
  const [read, write] = await Promise.all([byName("read"), byName("write")]);
  expect(read.source_load).toBeUndefined();
  expect(Object.values(read).filter(({ annotations }) => !annotations.readOnlyHint)).toEqual([]);
  expect(read.dataset_join.description).toContain("only previews");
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
