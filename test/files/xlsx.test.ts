import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { failure, file, read } from "./support.ts";
import { days, workbook } from "./workbooks.ts";

const TABLE = [
  ["id", "name", "price"],
  [1, 'Zoë, "Z"', 1.234],
  [2, "'=Bo", 10],
];
const RESULT = { types: { id: "BIGINT", name: "VARCHAR", price: "DOUBLE" }, rows: TABLE.slice(1) };
const xlsx = (sheets, properties = "") => file("book.xlsx", workbook(sheets, properties));
const sheet = (rows) => xlsx({ Data: rows });
const values = async (cells, properties = "") =>
  (await read(xlsx({ Data: [["k", "v"], ...cells.map((cell) => ["x", cell])] }, properties))).rows.map(([, v]) => v);

test.each(
  Object.entries({
    clean: TABLE,
    "titles and empty rows": [["Sales; by day"], [], ...TABLE.slice(0, 2), [], TABLE[2]],
    "a table that starts at B3": [[], [], ...TABLE.map((row) => [null, ...row])],
    "a closing note": [...TABLE, [], ["Source: the till"]],
  }),
)("%s", async (_, rows) => {
  expect(await read(sheet(rows))).toEqual(RESULT);
});

test("options count the sheet's rows, and leave real numbers alone", async () => {
  const path = sheet([["Two\nlines", "of", "titles"], ...TABLE, ["Total", null, 11.234]]);
  expect(await failure(read(path, { headerLine: 2 }))).toContain(`${path} ends with "Total,,11.234"`);
  expect(await read(path, { headerLine: 2, footerRows: 1, decimal: "comma" })).toEqual(RESULT);
});

test("the one sheet with data is read, and one of several must be named", async () => {
  expect(await read(xlsx({ Empty: [], Chart: [], Sales: TABLE }))).toEqual(RESULT);
  const path = xlsx({ Notes: [["Read me"]], Sales: TABLE });
  expect(await failure(read(path))).toMatch(/data in 2 sheets. Set the option "sheet" to "Notes" or "Sales"/);
  expect(await failure(read(path, { sheet: "Sails" }))).toMatch(/no sheet "Sails"/);
  expect(await read(path, { sheet: "sales" })).toEqual(RESULT);
});

test("dates, times and clocks are what the sheet shows", async () => {
  expect(await values([days(45_355), days(1)])).toEqual(["2024-03-04", "1900-01-01"]);
  const iso = { attributes: 't="d"', xml: "<v>2024-03-04T10:00:00</v>" };
  expect(await values([days(45_355.3333333333), iso])).toEqual(["2024-03-04T08:00:00Z", "2024-03-04T10:00:00Z"]);
  expect(await values([days(0.5), days(0)])).toEqual(["12:00:00", "00:00:00"]);
  expect(await values([days(43_893)], 'date1904="true"')).toEqual(["2024-03-04"]);
});

test("numbers, codes and errors keep their meaning", async () => {
  expect(await values([{ xml: "<v>0.10000000000000001</v>" }, 1_234_567.1 + 0.1])).toEqual([0.1, 1_234_567.1 + 0.1]);
  expect(await values(["0042", 17])).toEqual(["0042", "17"]);
  const error = (text) => ({ attributes: 't="e"', xml: `<f>A1/0</f><v>${text}</v>` });
  expect(await values([{ xml: "<f>1+1</f><v>2</v>" }, error("#N/A")])).toEqual([2, null]);
  expect(await values([1, error("#DIV/0!")])).toEqual(["1", "#DIV/0!"]);
  expect(await failure(values([1, { xml: "<f>1+1</f><v/>" }]))).toMatch(/line 3: cell 2 has a formula whose result/);
});

test("what is no workbook, or would not fit in memory, is refused", async () => {
  expect(await failure(read(file("a.xlsx", "id\n1\n")))).toMatch(/INVALID_FILE.*a.xlsx cannot be read as an xlsx/);
  expect(await failure(read(sheet([])))).toMatch(/INVALID_FILE.*is empty/);
  expect(await failure(values([{ at: "XFD1048576", xml: "<v>1</v>" }]))).toMatch(/LIMIT_EXCEEDED.*million cells/);
  const cells = Array.from({ length: 1001 }, () => [{ attributes: 't="s"', xml: "<v>0</v>" }]);
  const repeated = workbook({ Data: cells }, "", "x".repeat(500_000));
  expect(await failure(read(file("a.xlsx", repeated)))).toMatch(/LIMIT_EXCEEDED.*million characters/);
  const huge = workbook({ Data: [[randomBytes(300_000).toString("hex")]] });
  // The unpacked size, in the last entry of the zip's directory.
  huge.writeUInt32LE(260e6, huge.lastIndexOf("PK\x01\x02") + 24);
  expect(await failure(read(file("a.xlsx", huge)))).toMatch(/LIMIT_EXCEEDED.*unpacks to more than/);
});
