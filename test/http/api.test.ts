import { renameSync } from "node:fs";
import { join } from "node:path";
import { Validator } from "@seriousme/openapi-schema-validator";
import { expect, test } from "vitest";
import { operations } from "../../src/app.ts";
import { countingStore, day } from "../support/backfill.ts";
import { mar } from "../support/facts.ts";
import { scratchFolder } from "../support/store.ts";
import { eventsOf, eventually, expectFailure, JSON_BODY, serve, smallStore } from "./support.ts";

const EVENTS = { accept: "text/event-stream" };

test("a call gives what the library gives, and a failure its code and status", async () => {
  const context = await smallStore();
  const { call, get, send } = await serve(context, { access: "write" });
  const lookUp = { features: ["v"], keys: [{ k: "a" }, { k: "é😀" }], asOf: mar(2) };
  expect((await call("feature.get", lookUp)).body).toEqual(await context.store.feature.get(lookUp));
  const sql = "select 9007199254740993 as big, 1.50 as exact, 'nan'::double as odd, timestamp '2024-01-01' as t";
  expect((await call("sql.query", { sql })).body.rows).toEqual([
    { big: "9007199254740993", exact: "1.50", odd: "NaN", t: "2024-01-01T00:00:00Z" },
  ]);
  const raw = (body) =>
    send("/api/feature.list", body, { headers: { "content-type": "Application/JSON; charset=utf-8" } });
  for (const body of ["", "\ufeff{}"]) expect((await raw(body)).body.total).toBe(1);

  await expectFailure(raw("{"), 400, "INVALID_INPUT", "not JSON");
  await expectFailure(raw("[]"), 400, "INVALID_INPUT");
  await expectFailure(raw(Buffer.from('{"domain":"\xe9"}', "latin1")), 400, "INVALID_INPUT", "UTF-8");
  await expectFailure(call("feature.get", { ...lookUp, asof: 1 }), 400, "INVALID_INPUT", '"asOf"');
  await expectFailure(call("feature.get?asOf=2020-01-01", lookUp), 400, "INVALID_INPUT", "JSON body");
  await expectFailure(call("feature.get", { ...lookUp, features: ["w"] }), 404, "NOT_FOUND");
  await expectFailure(call("feature.gte"), 404, "UNKNOWN_OPERATION", '"feature.get"');
  await expectFailure(call("source.load", { name: "facts", files: ["facts.csv"] }), 409, "ALREADY_EXISTS");
  await expectFailure(call("feature.list", {}, { "content-encoding": "gzip" }), 415, "INVALID_INPUT");
  expect((await expectFailure(get("/api/feature.list"), 405, "INVALID_INPUT")).headers.allow).toBe("POST");
  await expectFailure(get("/constructor"), 404, "NOT_FOUND");
  expect((await get("/")).body).toContain("<title>Almanac</title>");
});

test("many rows come back whole and in order", async () => {
  const { call } = await serve(await smallStore());
  const keys = Array.from({ length: 10_001 }, (_, index) => ({ k: index % 2 ? `${index}` : "a" }));
  const { body } = await call("feature.get", { features: ["v"], keys });
  expect(body.rows).toEqual(keys.map(({ k }) => ({ k, v: k === "a" ? 2 : null })));
  expect(body.columns).toHaveLength(2);
});

test("OpenAPI is valid, and lists exactly what is served", async () => {
  const { get, call } = await serve(await smallStore(), { access: "admin" });
  const { body } = await get("/openapi.json");
  const validator = new Validator();
  expect(await validator.validate(structuredClone(body))).toEqual({ valid: true });
  expect(validator.version).toBe("3.1");
  const served = operations.filter((operation) => !operation.terminalOnly);
  expect(Object.keys(body.paths)).toEqual(served.map(({ name }) => `/api/${name}`));
  expect(new Set(Object.values(body.paths).map(({ post }) => post.operationId)).size).toBe(served.length);
  expect(body.components.schemas.FeatureGetInput.required).toEqual(["keys"]);
  for (const name of ["init", "demo"]) await expectFailure(call(name), 404, "UNKNOWN_OPERATION");
});

test("by default it only reads, and only the user's files in the store's folder", async () => {
  const context = await smallStore();
  const { call, auditLog } = await serve(context);
  await expectFailure(call("docs.set", { target: "p", description: "x" }), 403, "ACCESS_DENIED", "--access write");
  const preview = (spine) => call("dataset.join", { spine, time: "ts", features: ["v"], format: "csv" });
  const spine = `k,ts\na,${mar(2)}\n`;
  context.write("labels.csv", spine);
  expect((await preview("labels.csv")).body.rows).toMatchObject([{ v: 1 }]);
  await expectFailure(preview(join(scratchFolder(), "labels.csv")), 403, "PATH_DENIED", "outside");
  for (const own of [context.write(".env", spine), context.write("shop.duckdb.state/a.csv", spine), auditLog]) {
    await expectFailure(preview(own), 403, "PATH_DENIED", "Almanac's own");
  }
});

test("events give the job, its progress, and then the result or the error", async () => {
  const { call } = await serve(await countingStore(), { access: "write" });
  const { body, headers } = await call("process.backfill", { from: day(0), to: day(2) }, EVENTS);
  expect(headers["content-type"]).toBe("text/event-stream");
  const events = eventsOf(body);
  expect(events.map(([event]) => event).join(" ")).toMatch(/^job( progress)+ result$/);
  expect(events.at(-1)[1].runs).toHaveLength(3);
  expect((await call("job.show", events[0][1])).body).toMatchObject({ status: "succeeded" });

  const failed = eventsOf((await call("process.run", { names: ["nothing"] }, EVENTS)).body);
  expect(failed.at(-1)).toMatchObject(["error", { error: { code: "NOT_FOUND" } }]);
  await expectFailure(call("process.run", { names: 1 }, EVENTS), 400, "INVALID_INPUT");
});

test("metrics count requests and calls, under labels that no client can choose", async () => {
  const { call, get, send, metric } = await serve(await smallStore());
  await Promise.all([call("feature.list"), call("feature.list"), call("feature.list", { limit: "x" })]);
  await Promise.all([call("chosen"), get("/chosen"), send("/api/feature.list?chosen", "", { headers: JSON_BODY })]);
  expect(await metric('almanac_calls_total{surface="api",operation="feature.list",code="OK"}')).toBe(2);
  expect(await metric('almanac_calls_total{surface="api",operation="feature.list",code="INVALID_INPUT"}')).toBe(1);
  expect(await metric('almanac_http_request_duration_seconds_count{route="other",status="404"}')).toBe(2);
  expect((await get("/metrics")).body).not.toContain("chosen");
});

test("health follows the store", async () => {
  const context = await smallStore();
  const { get } = await serve(context);
  renameSync(context.path, `${context.path}.away`);
  await eventually(async () => (await get("/health")).status === 503);
  expect((await get("/health")).body).toEqual({
    status: "unavailable",
    code: "STORE_NOT_FOUND",
    version: expect.any(String),
  });
  renameSync(`${context.path}.away`, context.path);
  await eventually(async () => (await get("/health")).body.status === "ok");
});

test("?printSql=true answers with the script, at the call's own access level, and changes nothing", async () => {
  const context = await smallStore();
  const input = { name: "days", instants: ["2025-03-01"] };
  const { call } = await serve(context, { access: "write" });
  const { body } = await call("calendar.define?printSql=true", input);
  expect(body).toMatchObject({ complete: true, sql: expect.stringContaining("2025-03-01") });
  await expectFailure(call("calendar.define?printSql=1", input), 400, "INVALID_INPUT", "printSql=true");
  await expectFailure(call("process.remove?printSql=true", { name: "p", confirm: true }), 403, "ACCESS_DENIED");
  expect((await context.store.calendar.list({})).calendars).toEqual([]);
});
