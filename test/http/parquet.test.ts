import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { mar } from "../support/facts.ts";
import { duckdb } from "../support/store.ts";
import { begin, eventually, expectFailure, JSON_BODY, PARQUET, serve, smallStore } from "./support.ts";

/** A server at the level read, whose only folder is an empty one. */
async function parquetServer(settings) {
  const context = await smallStore();
  const [empty, temporary] = ["empty", "temporary"].map((name) => join(context.folder, name));
  for (const folder of [empty, temporary]) mkdirSync(folder);
  vi.stubEnv("TMPDIR", temporary);
  onTestFinished(() => vi.unstubAllEnvs());
  const server = await serve(context, { folders: [empty], ...settings });
  const parquetOf = async (select) => {
    await duckdb(`copy (${select}) to '${context.folder}/sent.parquet'`);
    return readFileSync(`${context.folder}/sent.parquet`);
  };
  const upload = (target, body) => server.send(`/api/${target}`, body, { headers: { "content-type": PARQUET } });
  const opened = async (answer) => {
    const { status, body, bytes, headers } = await answer;
    expect(status === 200 ? headers["content-type"] : body).toBe(PARQUET);
    const file = context.write("received.parquet", bytes);
    const [{ report }] = await duckdb(
      `select decode(value) as report from parquet_kv_metadata('${file}') where key = 'almanac.report'`,
    );
    return { file, report: JSON.parse(report), header: JSON.parse(headers["almanac-report"]) };
  };
  const leftOver = () => readdirSync(temporary).filter((name) => name.startsWith("almanac-request-"));
  return { ...context, ...server, parquetOf, upload, opened, leftOver };
}

test("a spine comes back with its features, in order, with a receipt that reproduces it", async () => {
  const { parquetOf, upload, opened, leftOver, audited } = await parquetServer();
  const spine = await parquetOf(`select range::int as n, ['a', 'b', 'c'][1 + range * 31 % 101 % 3] as "clé",
    timestamp '${mar(1)}' + to_hours(range * 7919 % 200) as ts from range(30000)`);
  const keys = encodeURIComponent('{"k":"clé"}');
  const { file, report, header } = await opened(
    upload(`dataset.join?time=ts&features=v&keys=${keys}&sql=False`, spine),
  );
  const expected = `case when ts < '${mar(5)}' then map {'a': 1, 'b': 7}["clé"] when "clé" = 'a' then 2 end`;
  expect(
    await duckdb(`select count(*)::int as rows, count(*) filter (n <> file_row_number or v is distinct from ${expected})::int as wrong
      from read_parquet('${file}', file_row_number = true)`),
  ).toEqual([{ rows: 30_000, wrong: 0 }]);
  expect(header).toMatchObject({ rowCount: 30_000, warnings: report.warnings });
  expect(report).toMatchObject({ processes: [{ process: "p" }], receipt: { spine: { from: "spine.parquet" } } });
  expect(JSON.stringify(report)).not.toContain("almanac-request-");

  const input = encodeURIComponent(JSON.stringify({ receipt: report.receipt }));
  const again = await opened(upload(`dataset.reproduce?input=${input}`, spine));
  expect(again.report).toMatchObject({ reproduced: true, receipt: { result: report.receipt.result } });
  await eventually(() => leftOver().length === 0);
  expect(audited()).toEqual([]);
});

test("a spine in the store comes back as Parquet too, and warnings in any script fit the header", async () => {
  const { call, opened, store } = await parquetServer();
  await store.process.define({ name: "顧客", entity: ["k"], sql: "select k, v as w from facts where ts = $at" });
  await store.process.run({ names: ["顧客"], at: mar(5) });
  const input = { spine: "select k, ts from facts order by ts, k", time: "ts", features: ["v", "w"] };
  const { file, header } = await opened(call("dataset.join", input, { accept: PARQUET }));
  expect((await duckdb(`select v from '${file}'`)).map(({ v }) => v)).toEqual([1, 7, 2]);
  expect(header.warnings.join()).toContain("顧客");
});

test("an upload reaches no other file, writes nothing, and leaves nothing behind", async () => {
  const { parquetOf, upload, call, send, port, leftOver, folder } = await parquetServer({ uploadLimit: "2KB" });
  const spine = await parquetOf(`select 'a' as k, date '${mar(2)}' as ts`);
  const join = "dataset.join?time=ts&features=v";
  for (const field of [`spine=${folder}/facts.csv`, `out=${folder}/a.parquet`, "into=t", "format=csv", "limit=1"]) {
    await expectFailure(upload(`${join}&${field}`, spine), 400, "INVALID_INPUT", "Leave out");
  }
  await expectFailure(upload(`${join}&input={"into":"t"}`, spine), 400, "INVALID_INPUT", "Leave out");
  await expectFailure(upload(`dataset.reproduce?receipt=${folder}/facts.csv`, spine), 403, "PATH_DENIED");
  const outside = { spine: `${folder}/facts.csv`, time: "ts", features: ["v"] };
  await expectFailure(call("dataset.join", outside, { accept: PARQUET }), 403, "PATH_DENIED");
  await expectFailure(upload("source.load?name=a", spine), 415, "INVALID_INPUT");
  await expectFailure(call("docs.export", {}, { accept: PARQUET }), 406, "INVALID_INPUT");
  await expectFailure(send(`/api/${join}`, spine, { headers: JSON_BODY }), 400, "INVALID_INPUT", "Parquet");
  await expectFailure(upload(`${join}&time=k`, spine), 400, "INVALID_INPUT", "twice");
  await expectFailure(upload("dataset.join?time=when&features=v", spine), 400, "UNKNOWN_COLUMN", "when");
  await expectFailure(upload(join, Buffer.alloc(2001)), 413, "LIMIT_EXCEEDED", "ALMANAC_UPLOAD_LIMIT");
  for (const broken of [spine.subarray(0, -9), "k,ts\n", ""]) {
    const { body } = await expectFailure(upload(join, broken), 400, "INVALID_FILE");
    expect(body.error.message).not.toContain("almanac-request-");
  }

  await eventually(() => leftOver().length === 0);
  const { sent } = begin(port, `/api/${join}`, { headers: { "content-type": PARQUET } });
  sent.write(spine);
  await eventually(() => leftOver().length === 1);
  sent.destroy();
  await eventually(() => leftOver().length === 0);
});
