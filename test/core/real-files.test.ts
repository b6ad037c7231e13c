import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { days, workbook } from "../files/workbooks.ts";
import { newStore } from "../support/store.ts";

test("a workbook and a packed Windows file load as the clean file does", async () => {
  const { store, write, rows } = await newStore();
  const book = workbook({
    Notes: [["Read me"]],
    Sales: [["Sales"], [], ["id", "day", "note"], [1, days(45_365), "5 €"]],
  });
  const windows = gzipSync(Buffer.from("ID; Day; Note\r\n1.0; 14.03.2024; 5 \x80\r\n", "latin1"));
  await store.source.load({ name: "sales", files: [write("a.xlsx", book)], sheet: "Sales", time: "day" });
  const files = [write("b.csv.gz", windows)];
  await store.source.load({ name: "sales", files, encoding: "windows-1252", ifExists: "append" });
  const row = { id: 1, day: "2024-03-14", note: "5 €" };
  expect(await rows("select id, day, note from sales")).toEqual([row, row]);
});
