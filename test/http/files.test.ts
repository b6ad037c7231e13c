import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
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
  for (const field of [`spine=${folder}/facts.csv`, `out=${folder}/a.parquet`, "into=t", "limit=1"]) {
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
  const packed = gzipSync(`k,ts\n${`a,${mar(2)}\n`.repeat(9000)}`);
  await expectFailure(upload(`${join}&spine=a.csv.GZ`, packed), 413, "LIMIT_EXCEEDED", "unpacked size");
  await expectFailure(upload(`${join}&spine=a.csv.gz`, packed.subarray(0, 12)), 400, "INVALID_FILE", "gzip");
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

const LABELS = `Labels of March\r\n\r\nwho;when;note\r\nb;02/03/2025;=1+1\r\na;06/03/2025;é\r\n`.replaceAll(
  "2025",
  mar(1).slice(0, 4),
);
const OF_LABELS = `time=when&features=v&dateFormat=day-first&keys=${encodeURIComponent('{"k":"who"}')}`;

test("a spreadsheet's CSV is read as on the command line, and comes back as CSV, a preview, or with its receipt", async () => {
  const { url, leftOver } = await parquetServer();
  const post = (target, headers, body = LABELS) =>
    fetch(`${url}/api/${target}`, { method: "POST", body, headers: { "content-type": "text/csv", ...headers } });
  const csv = `who,when,note,v\nb,${mar(2).slice(0, 10)},'=1+1,7\na,${mar(6).slice(0, 10)},é,2\n`;
  expect(await (await post(`dataset.join?${OF_LABELS}`)).text()).toBe(csv);

  const { error } = await (await post("dataset.peek?spine=März*.csv")).json();
  expect(error).toMatchObject({ code: "AMBIGUOUS_DATE", message: expect.stringMatching(/(^| )März_\.csv/) });
  const peeked = await (await post("dataset.peek?dateFormat=day-first&limit=1")).json();
  expect(peeked.columns.filter(({ isTime }) => isTime).map(({ name }) => name)).toEqual(["when"]);
  expect(peeked.rows).toMatchObject([{ who: "b" }]);
  const preview = await (await post(`dataset.join?${OF_LABELS}&limit=1`, { accept: "application/json" })).json();
  expect(preview).toMatchObject({ rowCount: 2, rows: [{ v: 7 }], processes: [{ matched: 2 }] });

  const headers = { "content-type": "application/octet-stream", accept: "multipart/form-data, text/csv" };
  const form = await (await post(`dataset.join?${OF_LABELS}&spine=rows.csv.gz`, headers, gzipSync(LABELS))).formData();
  expect(await form.get("rows").text()).toBe(csv);
  const { receipt } = JSON.parse(form.get("report"));
  expect(receipt.spine.from).toBe("rows.csv.gz");
  const again = await post(`dataset.reproduce?input=${encodeURIComponent(JSON.stringify({ receipt }))}`);
  expect(await again.text()).toBe(csv);
  await eventually(() => leftOver().length === 0);
});

test("keeping an upload's training set takes the level write, and its receipt names the file", async () => {
  const keep = ({ send }) =>
    send(`/api/dataset.join?${OF_LABELS}&spine=labels&into=train`, LABELS, {
      headers: { "content-type": "text/csv", accept: "application/json" },
    });
  await expectFailure(keep(await serve(await smallStore())), 403, "ACCESS_DENIED");
  const server = await parquetServer({ access: "write" });
  expect((await keep(server)).body).toMatchObject({ into: "train", rowCount: 2 });
  expect(server.audited().map(({ outcome }) => outcome)).toEqual(["requested", "succeeded"]);
  const shown = await server.call("dataset.show", { name: "train", receipt: true });
  expect(shown.body).toMatchObject({ spine: "labels.csv", receipt: { spine: { from: "labels.csv", rowCount: 2 } } });
  expect((await server.call("dataset.export", { name: "train" }, { accept: "text/csv" })).body).toContain(",é,2\n");
});
