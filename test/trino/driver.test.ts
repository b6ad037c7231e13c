import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, inject, onTestFinished, test } from "vitest";
import { clusterAddressOf } from "../../src/core/engines/trino/driver/address.ts";
import { freePort } from "../support/postgres-server.ts";
import { refused } from "../support/store.ts";
import { clientAt } from "../support/trino.ts";

const cluster = () => clientAt(inject("trino").url);
const ENDLESS = `select a.n + b.n + c.n from unnest(sequence(1, 9999)) a (n), unnest(sequence(1, 9999)) b (n),
  unnest(sequence(1, 9999)) c (n)`;

async function stateOf(query) {
  return (await cluster().run(`select state from system.runtime.queries where query_id = '${query}'`)).rows[0][0];
}

/** Stands before the cluster. `meddle` may answer in its place. */
async function proxy(meddle) {
  const { origin } = cluster().address;
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (meddle(request, response)) return;
    const headers = Object.entries(request.headers).filter(([name]) => name.startsWith("x-trino"));
    const answer = await fetch(origin + request.url, { method: request.method, headers, body: body || null });
    response.writeHead(answer.status).end(await answer.text());
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `trino://ann@127.0.0.1:${server.address().port}/iceberg`;
}

test("gives every value exactly, in the one encoding", async () => {
  const cases = [
    ["9007199254740993", "9007199254740993"],
    ["array[-9223372036854775807, 1, null]", ["-9223372036854775807", 1, null]],
    ["1.50", "1.50"],
    ["1e22", 1e22],
    ["real '0.1'", Math.fround(0.1)],
    ["array[nan(), -infinity()]", ["NaN", "-Infinity"]],
    ["',12345678901234567890,é😀'", ",12345678901234567890,é😀"],
    ["X'00ff'", "\\x00ff"],
    ["date '0001-01-01'", "0001-01-01"],
    ["time '01:02:30.000'", "01:02:30"],
    ["timestamp '2020-01-01 01:02:03.123456789'", "2020-01-01T01:02:03.123456Z"],
    ["timestamp '2020-01-01 01:02:03.5 Europe/Paris'", "2020-01-01T00:02:03.500Z"],
    ["timestamp '2020-01-01 01:02:03.5 -03:30'", "2020-01-01T04:32:03.500Z"],
    ["map(array[1], array['a'])", [{ key: 1, value: "a" }]],
    [`cast(row(1, 'a') as row(a bigint, "b c" varchar))`, { a: 1, "b c": "a" }],
  ];
  const { rows } = await cluster().run(`select ${cases.map(([sql]) => sql as string).join(", ")}`);
  expect(rows).toEqual([cases.map(([, value]) => value)]);
});

test("codes failures", async () => {
  await refused(cluster().run("select nope"), "UNKNOWN_COLUMN", "nope");
  await refused(cluster().run("select 1 / 0"), "QUERY_FAILED", "Division by zero");
  await refused(cluster().run("selec 1"), "INVALID_SQL");
  await refused(clientAt(`trino://ann@127.0.0.1:${await freePort()}/c`).run("select 1"), "STORE_UNREACHABLE");
});

test("stops the query on the cluster at a limit, and on request", async () => {
  const { rows, query } = await cluster().run(ENDLESS, { limit: 3 });
  expect(rows).toHaveLength(3);
  await expect.poll(() => stateOf(query), { timeout: 20_000 }).toBe("FAILED");

  const stop = new AbortController();
  let started;
  const running = cluster().run(`select sum(n) from (${ENDLESS}) t (n)`, {
    signal: stop.signal,
    beforeStart: (id) => void (started = id),
    onProgress: ({ state }) => state === "RUNNING" && stop.abort(),
  });
  await refused(running, "CANCELLED");
  await expect.poll(() => stateOf(started), { timeout: 20_000 }).toBe("FAILED");
});

test("asks again after 502 to 504 and a broken connection, and follows links only at its own address", async () => {
  const faults = [503, undefined, 502, "break", 504];
  const seen = [];
  const url = await proxy((request, response) => {
    seen.push(request.headers.authorization);
    const fault = faults.shift();
    return fault === "break" ? response.destroy() : fault && response.writeHead(fault).end();
  });
  expect((await clientAt(url, { trinoToken: "a.b.c" }).run("values 1, 2")).rows).toEqual([[1], [2]]);
  expect(faults).toEqual([]);
  expect(new Set(seen)).toEqual(new Set(["Bearer a.b.c"]));
});

test("keeps the password out of a refusal", async () => {
  let sent;
  const url = await proxy((request, response) => response.writeHead(401).end((sent = request.headers.authorization)));
  const error = await refused(clientAt(url.replace("ann", "ann:hush%2F1")).run("select 1"), "ACCESS_DENIED", url);
  expect(sent).toBe(`Basic ${btoa("ann:hush/1")}`);
  expect(JSON.stringify(error)).not.toMatch(/hush|Basic/);
});

test("uses TLS beyond this machine, and refuses a URL that is unclear or would expose a secret", () => {
  expect(clusterAddressOf({ store: "trino://ann:hush@lake.example/Ice/shop" })).toMatchObject({
    origin: "https://lake.example:443",
    location: "trino://ann@lake.example:443/ice/shop",
  });
  expect(clusterAddressOf({ store: "trino://ann@lake.example/c/s?ssl=false" }).origin).toBe("http://lake.example:8080");
  for (const rest of ["ann:hush@h/c/s?ssl=false", "ann:hu/sh@h/c/s", "h/c/s", "ann@h", "ann@h/c/s?password=hush"])
    expect(() => clusterAddressOf({ store: `trino://${rest}` })).toThrow(/^The Trino URL (?!.*hush)/);
});
