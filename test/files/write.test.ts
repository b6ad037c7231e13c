import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { read, write } from "./support.ts";

test.each(["out.csv", "out.parquet"])("%s keeps the order and gives the count", async (name) => {
  const { path, count } = await write(name, "select range::hugeint as n from range(300000) order by n desc");
  const query = "select count(*) filter (n + p <> 300000) from (select n, row_number() over () as p from t)";
  expect([count, (await read(path, {}, query)).rows]).toEqual([300_000, [[0]]]);
});

test.each(["out.csv", "out.parquet"])("%s without rows keeps its columns", async (name) => {
  const { path, count } = await write(name, "select 1::hugeint as a, 'x' as b where false");
  expect([count, Object.keys((await read(path)).types)]).toEqual([0, ["a", "b"]]);
});

test("sums of integers stay exact integers in Parquet", async () => {
  const { path } = await write(
    "out.parquet",
    `select unnest([9007199254741001, null]::hugeint[]) as small,
      unnest([-9223372036854775809, 1]::hugeint[]) as "Big ""one"".x", [1::hugeint] as list`,
  );
  expect(await read(path)).toEqual({
    types: { small: "BIGINT", 'Big "one".x': "DECIMAL(38,0)", list: "DECIMAL(38,0)[]" },
    rows: [
      ["9007199254741001", "-9223372036854775809", ["1"]],
      [null, "1", ["1"]],
    ],
  });
});

test("CSV has ISO times, tells NULL from empty text, and holds no formula", async () => {
  const { path } = await write(
    "out.csv.gz",
    `select timestamp '2025-03-01 09:00:00.0002' as t, timestamptz '2025-03-01 13:00:00+02' as z, -5 as n,
      '' as empty, null::varchar as none, '=1+1' as "@sum"`,
  );
  expect(readFileSync(path, "utf8")).toBe(
    `t,z,n,empty,none,'@sum\n2025-03-01T09:00:00.0002Z,2025-03-01T11:00:00Z,-5,"",,'=1+1\n`,
  );
});

test("CSV reads back as it was written", async () => {
  const query = `select range as "-n", unnest(['=A1', '''=A1', '''tis', '-5', '', null, ' a,"b"' || chr(10), 'NA']) as text,
      unnest([0.1 + 0.2::double, 'nan', 'inf', '-inf', 1e300, 1e-9, 123456789.12345679, 1e15]::double[]) as x,
      timestamp '2025-03-01 09:00:00.000007' as "at", date '2025-03-01' as day, true as flag
    from range(1)`;
  const [text, binary] = [await write("out.csv", query), await write("out.parquet", query)];
  expect(await read(text.path)).toEqual(await read(binary.path));
});
