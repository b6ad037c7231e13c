import { describe, expect, test } from "vitest";
import { column, csv, failure, read } from "./support.ts";

const time = { column: "V", required: true };

describe("types come from the values", () => {
  test.each([
    [["3", "", "-5", "NA", " null ", "#N/A"], "BIGINT", [3, null, -5, null, null, null]],
    [["9007199254741001", "1"], "BIGINT", ["9007199254741001", 1]],
    [["9223372036854775808", "1"], "HUGEINT", ["9223372036854775808", 1]],
    [["9".repeat(45)], "VARCHAR", ["9".repeat(45)]],
    [["17850.0", "2"], "DOUBLE", [17850, 2]],
    [["0.30000000000000004", "12345678.12345679", "1e-7"], "DOUBLE", [0.1 + 0.2, 12345678.12345679, 1e-7]],
    [["1.5", "NaN", "Infinity", "-inf", ""], "DOUBLE", [1.5, "NaN", "Infinity", "-Infinity", null]],
    [["123456789012345678.9012", "0.1000"], "DECIMAL(38,4)", ["123456789012345678.9012", "0.1000"]],
    [["99999999999999.99", "1"], "DECIMAL(38,2)", ["99999999999999.99", "1.00"]],
    [["9007199254740993", "0.5"], "DECIMAL(38,1)", ["9007199254740993.0", "0.5"]],
    [["1,234.5", "−2"], "DOUBLE", [1234.5, -2]],
    [["1,234,567", "12"], "BIGINT", [1234567, 12]],
    [["0042", "42"], "VARCHAR", ["0042", "42"]],
    [["+4930123456"], "VARCHAR", ["+4930123456"]],
    [["0x10", "1_000", "1e999"], "VARCHAR", ["0x10", "1_000", "1e999"]],
    [["NA", "FR", ""], "VARCHAR", ["NA", "FR", null]],
    [["TRUE", " false", "n/a"], "BOOLEAN", [true, false, null]],
    [["2024-02-29", "2024/3/1", "-"], "DATE", ["2024-02-29", "2024-03-01", null]],
    [["2024-01-01", "2023-02-29"], "VARCHAR", ["2024-01-01", "2023-02-29"]],
    [["03/04/2024", "13/04/2024"], "DATE", ["2024-04-03", "2024-04-13"]],
    [["03/04/2024", "4/13/2024"], "DATE", ["2024-03-04", "2024-04-13"]],
    [["01.01.2024"], "DATE", ["2024-01-01"]],
    [["4 Mar 2024", "March 5, 2024", "06-MAR-24"], "DATE", ["2024-03-04", "2024-03-05", "2024-03-06"]],
    [["12/31/2024 12:05 AM", "1/2/2024 12:05:01 pm"], "TIMESTAMP", ["2024-12-31T00:05:00Z", "2024-01-02T12:05:01Z"]],
    [
      ["2024-03-01", "2024-03-01 09:00:00.000200"],
      "TIMESTAMP",
      ["2024-03-01T00:00:00Z", "2024-03-01T09:00:00.000200Z"],
    ],
    [["2025-03-01T13:00+02:00", "2025-03-01 12:00"], "TIMESTAMP", ["2025-03-01T11:00:00Z", "2025-03-01T12:00:00Z"]],
    [
      ["2025-03-01 1:00 PM -0500", "2025-03-01 9:00 UTC"],
      "TIMESTAMP",
      ["2025-03-01T18:00:00Z", "2025-03-01T09:00:00Z"],
    ],
    [["2025-03-01t10:00:00z", " 2025-03-02 "], "TIMESTAMP", ["2025-03-01T10:00:00Z", "2025-03-02T00:00:00Z"]],
  ])("%j is %s", async (cells, type, values) => {
    expect(await column(cells)).toEqual([type, values]);
  });

  test.each([
    ["0042", "VARCHAR", "0042"],
    ["17.5", "DOUBLE", 17.5],
    ["seven", "VARCHAR", "seven"],
    [" 7 ", "BIGINT", 7],
    ["18446744073709551616", "HUGEINT", "18446744073709551616"],
    ["0.12345678901234567890", "DECIMAL(38,20)", "0.12345678901234567890"],
  ])("%j after 120,000 integers makes the column %s", async (last, type, value) => {
    const path = csv(`n,v\n${"1,42\n".repeat(120_000)}2,${last}\n`);
    expect(await read(path, {}, "select v from t where n = 2")).toEqual({
      types: { n: "BIGINT", v: type },
      rows: [[value]],
    });
  });

  test("a late row settles the order of dates, and gives an empty column its type", async () => {
    const path = csv(`d,v\n${"03/04/2024,\n".repeat(50_000)}04/13/2024,7\n`);
    expect((await read(path, {}, "select min(d), sum(v) from t")).rows).toEqual([["2024-03-04", 7]]);
  });
});

describe("ambiguous values are refused, and an option settles them", () => {
  test("dates", async () => {
    const cells = ["01/01/2024", "03/04/2024"];
    expect(await failure(column(cells))).toMatch(
      /^AMBIGUOUS_DATE: .*data.csv, line 3, column "v": "03\/04\/2024".*"dateFormat" to "day-first" or "month-first"/,
    );
    expect(await column(cells, { dateFormat: "day-first" })).toEqual(["DATE", ["2024-01-01", "2024-04-03"]]);
    expect(await column(cells, { dateFormat: "month-first" })).toEqual(["DATE", ["2024-01-01", "2024-03-04"]]);
    expect(await column(cells, { types: { v: "text" } })).toEqual(["VARCHAR", cells]);
  });

  test("years of two digits", async () => {
    expect(await failure(column(["24/03/15"]))).toMatch(/"day-first" or "year-first"/);
    expect(await column(["24/03/15"], { dateFormat: "year-first" })).toEqual(["DATE", ["2024-03-15"]]);
    expect(await failure(column(["31/02/24"], { dateFormat: "day-first", time }))).toMatch(/^INVALID_VALUE/);
  });

  test("numbers", async () => {
    expect(await failure(column(["5", "1.234"], {}, ";"))).toMatch(/^AMBIGUOUS_NUMBER: .*line 3.*"1.234".*"decimal"/);
    expect(await failure(column(["1,234"]))).toMatch(/^AMBIGUOUS_NUMBER/);
    expect(await failure(column(["3,7"]))).toMatch(/^AMBIGUOUS_NUMBER/);
    expect(await column(["1.234"])).toEqual(["DOUBLE", [1.234]]);
    expect(await column(["1.234"], { decimal: "comma" }, ";")).toEqual(["BIGINT", [1234]]);
    expect(await column(["1,234"], { decimal: "comma" })).toEqual(["DOUBLE", [1.234]]);
    expect(await column(["1.234,5", "1\u00a0000"], {}, ";")).toEqual(["DOUBLE", [1234.5, 1000]]);
  });

  test("another column settles the decimal mark", async () => {
    expect((await read(csv("a;b\n1.234;0,5\n"))).rows).toEqual([[1234, 0.5]]);
    expect((await read(csv("a;b\n1.234;0.5\n"))).rows).toEqual([[1.234, 0.5]]);
  });
});

describe("declared types", () => {
  const as = (type: string) => ({ declared: { V: type, absent: "DATE" } });

  test.each([
    ["BIGINT", ["17850.0", "9007199254740993.0", ""], [17850, "9007199254740993", null]],
    ["VARCHAR", ["42", "NA"], ["42", "NA"]],
    ["DOUBLE", ["1", "2"], [1, 2]],
    ["DECIMAL(22,4)", ["123456789012345678.9012", ".1"], ["123456789012345678.9012", "0.1000"]],
    ["BOOLEAN", ["1", "no"], [true, false]],
    ["DATE", ["2024-03-01 00:00:00"], ["2024-03-01"]],
    ["TIMESTAMP", ["20240301"], ["2024-03-01T00:00:00Z"]],
    ["TIMESTAMP WITH TIME ZONE", ["2024-03-01T02:00+02:00"], ["2024-03-01T00:00:00Z"]],
    ["INTEGER", ["", "NA"], [null, null]],
  ])("%s reads %j", async (type, cells, values) => {
    expect(await column(cells, as(type))).toEqual([type, values]);
  });

  test.each([
    ["BIGINT", "1", "17850.5"],
    ["BIGINT", "1", "17.500"],
    ["BIGINT", "1", "0042"],
    ["TINYINT", "1", "300"],
    ["DOUBLE", "1", "9007199254740993"],
    ["DECIMAL(10,2)", "1", "0.125"],
    ["DATE", "2024-03-01", "2024-03-01 09:00"],
    ["TIMESTAMP", "2024-03-01", "soon"],
    ["BOOLEAN", "true", "2"],
  ])("%s takes %j and refuses %j", async (type, good, bad) => {
    const failed = await failure(column([good, bad], as(type)));
    expect(failed).toMatch(/^INVALID_VALUE/);
    expect(failed).toContain(`data.csv, line 3, column "v": "${bad}"`);
  });

  test("a time of day in a DATE column is named as the cause", async () => {
    expect(await failure(column(["2024-03-01T00:30:00Z"], as("DATE")))).toContain("has a time of day");
    expect(await failure(column(["2024-02-31 00:00"], as("DATE")))).toContain("is not a valid DATE");
  });

  test("an integer widens only where its values need it", async () => {
    const reading = { ...as("BIGINT"), widen: true };
    expect(await column(["1.0"], reading)).toEqual(["BIGINT", [1]]);
    expect(await column(["1", "1.5"], reading)).toEqual(["DOUBLE", [1, 1.5]]);
    expect(await failure(column(["1.5", "x"], reading))).toMatch(/line 3.*"x"/);
  });

  test("the option wins, and is checked", async () => {
    expect(await column(["0042"], { ...as("VARCHAR"), types: { V: "int" } })).toEqual(["INTEGER", [42]]);
    expect(await column(["1.5"], { types: { v: "numeric(5, 2)" } })).toEqual(["DECIMAL(5,2)", ["1.50"]]);
    expect(await failure(column(["1"], { types: { v: "int) as x, (1" } }))).toMatch(/^INVALID_INPUT/);
    expect(await failure(column(["1"], { types: { v: "decimal(50,2)" } }))).toMatch(/^INVALID_INPUT/);
    expect(await failure(column(["1"], { types: { price: "int" } }))).toMatch(/^UNKNOWN_COLUMN/);
  });
});

describe("the time column", () => {
  test("a row without a time is named, counting within its file", async () => {
    const paths = [csv("k,v\na,2025-03-01\n"), csv("k,v\na,2025-03-01\n\nb,\n")];
    expect(await failure(read(paths, { time }))).toContain(`NULL_TIME: ${paths[1]}, line 4 `);
    expect(await failure(column(["2025-03-01", "NA"], { time }))).toMatch(/^NULL_TIME.*line 3/);
    expect(await column([""], { time: { ...time, required: false } })).toEqual(["TIMESTAMP", [null]]);
  });

  test("must exist and hold times", async () => {
    const misspelt = read(csv("seen_on\n2025-03-01\n"), { time: { column: "seen_at", required: false } });
    expect(await failure(misspelt)).toMatch(/^UNKNOWN_COLUMN.*Did you mean "seen_on"/);
    expect(await failure(column(["13/01/2025", "soon"], { time }))).toMatch(/^INVALID_VALUE.*line 3.*"soon"/);
    expect(await failure(column(["1740787200"], { time }))).toMatch(/^INVALID_VALUE.*"dateFormat"/);
    expect(await failure(column(["1"], { time, types: { v: "text" } }))).toMatch(/^INVALID_INPUT/);
  });

  test.each([
    ["unix-seconds", "1740787200.000002", "TIMESTAMP", "2025-03-01T00:00:00.000002Z"],
    ["unix-milliseconds", "1740787200123", "TIMESTAMP", "2025-03-01T00:00:00.123Z"],
    ["excel", "45355.3958333333", "TIMESTAMP", "2024-03-04T09:30:00Z"],
    ["excel", "45355", "DATE", "2024-03-04"],
  ] as const)("as %s, %s", async (dateFormat, cell, type, value) => {
    expect(await column([cell], { time, dateFormat })).toEqual([type, [value]]);
  });

  test("milliseconds are not taken for seconds", async () => {
    expect(await failure(column(["1740787200123"], { time, dateFormat: "unix-seconds" }))).toMatch(/^INVALID_VALUE/);
  });
});
