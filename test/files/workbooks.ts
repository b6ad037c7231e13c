import { zipSync } from "fflate";

const escaped = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/** A cell that is formatted as a date, by its count of days. */
export const days = (count: number) => ({ attributes: 's="1"', xml: `<v>${count}</v>` });

function cellXml(value, address: string) {
  if (value === null) return "";
  if (typeof value === "object") return `<c r="${value.at ?? address}" ${value.attributes ?? ""}>${value.xml}</c>`;
  if (typeof value === "number") return `<c r="${address}"><v>${value}</v></c>`;
  if (typeof value === "boolean") return `<c r="${address}" t="b"><v>${Number(value)}</v></c>`;
  return `<c r="${address}" t="inlineStr"><is><t>${escaped(value)}</t></is></c>`;
}

function sheetXml(rows) {
  const rowXml = (cells, row: number) =>
    `<row r="${row + 1}">${cells.map((value, at: number) => cellXml(value, `${"ABCDEFGHIJ"[at]}${row + 1}`)).join("")}</row>`;
  return `<worksheet><sheetData>${rows.map(rowXml).join("")}</sheetData></worksheet>`;
}

/** The bytes of an xlsx file with these rows, by the name of their sheet. */
export function workbook(sheets: Record<string, unknown[][]>, properties = "", sharedText = "") {
  const base = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
  const each = (xml) => Object.keys(sheets).map(xml).join("");
  const parts = {
    "xl/workbook.xml": `<workbook xmlns:r="${base}"><workbookPr ${properties}/><sheets>${each((name, n) => `<sheet name="${name}" sheetId="${n + 1}" r:id="r${n}"/>`)}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${each((name, n) => `<Relationship Id="r${n}" Type="${base}/${name === "Chart" ? "chartsheet" : "worksheet"}" Target="worksheets/sheet${n}.xml"/>`)}<Relationship Id="s" Type="${base}/sharedStrings" Target="sharedStrings.xml"/></Relationships>`,
    "xl/sharedStrings.xml": `<sst><si><t>${sharedText}</t></si></sst>`,
    "xl/styles.xml": `<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>`,
    ...Object.fromEntries(Object.values(sheets).map((rows, n) => [`xl/worksheets/sheet${n}.xml`, sheetXml(rows)])),
  };
  return Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, Buffer.from(xml)]))));
}
