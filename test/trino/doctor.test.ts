import { expect, onTestFinished, test, vi } from "vitest";
import { complaints, examine, resultOf } from "../support/doctor.ts";
import { freePort } from "../support/postgres-server.ts";
import { newStore } from "../support/store.ts";

test("doctor names the one part of a store that is out of reach", async () => {
  const { cluster } = await newStore();
  const faults = async (changes) =>
    complaints(await examine({ store: cluster.url, trinoPostgres: cluster.postgresUrl, ...changes }));
  expect(await faults({})).toEqual([]);
  vi.stubEnv("ALMANAC_TRINO_POSTGRES", "");
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await faults({ trinoPostgres: undefined })).toEqual([
    expect.stringMatching(/^store failed.*ALMANAC_TRINO_POSTGRES/),
  ]);
  expect(await faults({ trinoConnector: "elsewhere" })).toEqual([expect.stringMatching(/failed.*"trinoConnector"/)]);
  const store = cluster.url.replace(/:\d+/, `:${await freePort()}`);
  expect(await faults({ store })).toEqual([expect.stringMatching(/failed: Could not connect to trino:/)]);
  expect(await faults({ store: `${cluster.url}?ssl=true` })).toEqual([
    expect.stringMatching(/^tls failed.*does not speak TLS/),
  ]);
});

test("the self-test leaves no schema behind, on either server", async () => {
  const { cluster } = await newStore();
  const checks = await examine({ store: cluster.url, trinoPostgres: cluster.postgresUrl }, { selfTest: true });
  expect([complaints(checks), resultOf(checks, "self-test").status]).toEqual([[], "ok"]);
  const left = "select schema_name from information_schema.schemata where schema_name like '%selftest%'";
  expect([await cluster.query(left), await cluster.inPostgres(left)]).toEqual([[], []]);
});
