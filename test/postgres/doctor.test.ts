import { expect, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { complaints, examine, resultOf } from "../support/doctor.ts";
import { newDatabase } from "../support/postgres.ts";
import { PASSWORD } from "../support/postgres-server.ts";

async function newShop() {
  const database = await newDatabase();
  await (await openStore({ url: database.url, create: true })).close();
  return database;
}

test("the GRANTs that doctor names make a reader, and then a writer", async () => {
  const { name, url, admin } = await newShop();
  await admin(`create role ana_${name} login password '${PASSWORD}'; revoke temporary on database ${name} from public`);
  const store = url.replace("//shop:", `//ana_${name}:`);
  for (const access of ["read", "write"]) {
    const checks = await examine({ store, access });
    expect(complaints(checks)).toEqual([expect.stringMatching(/^rights failed/)]);
    await admin(
      resultOf(checks, "rights")
        .fix.match(/^GRANT.*/gm)
        .join("\n"),
    );
    expect(complaints(await examine({ store, access }))).toEqual([]);
  }
  const ana = await openStore({ url: store });
  await ana.source.load({ name: "sales", rows: [{ n: 1 }] }).finally(ana.close);
});

test("a wrong password, and TLS that the server lacks, are each named once", async () => {
  const { url } = await newShop();
  const denied = complaints(await examine({ store: url.replace(PASSWORD, "wr0ng-one") }));
  expect(denied).toEqual([expect.stringMatching(/^store failed: The server refused/)]);
  expect(denied[0]).not.toContain("wr0ng-one");
  const plain = complaints(await examine({ store: `${url}?sslmode=verify-full` }));
  expect(plain).toEqual([expect.stringMatching(/^tls failed: .*PostgreSQL has none/)]);
});

test("the self-test leaves no schema and no step behind", async () => {
  const { url, query } = await newShop();
  const state = () =>
    query(
      `select nspname, (select count(*) from almanac_catalog.steps) from pg_namespace where nspname !~ '^pg_' order by 1`,
    );
  const before = await state();
  const checks = await examine({ store: `${url}?schema=almanac` }, { selfTest: true });
  expect([complaints(checks), resultOf(checks, "self-test").status]).toEqual([[], "ok"]);
  expect(await state()).toEqual(before);
});
