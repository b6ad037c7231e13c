import { readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../support/store.ts";
import { csv, failure, file, read } from "./support.ts";

const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le");
const rows = async (path, options = {}) => (await read(path, options)).rows;

test("Windows-1252 keeps the euro sign and curly quotes", async () => {
  const path = csv(Buffer.from("id;name\r\n1;\x93Zo\xeb\x94 \x80\r\n", "latin1"));
  expect(await failure(read(path))).toMatch(/not utf-8.*"encoding".*"windows-1252"/);
  expect(await rows(path, { encoding: "windows-1252" })).toEqual([[1, "“Zoë” €"]]);
  expect(await failure(read(path, { encoding: "klingon" }))).toMatch(/INVALID_INPUT.*"klingon"/);
});

test("a byte order mark names the encoding, in any format and inside gzip", async () => {
  const [text, json] = ["id\tname\r\n1\t😀\r\n", '[{"id": 1, "name": "😀"}]'];
  const paths = [
    file("a.tsv", utf16(text).swap16()),
    file("a.txt.gz", gzipSync(utf16(text))),
    file("a.json", utf16(json)),
    file("a.json.gz", gzipSync(`\uFEFF${json}`)),
  ];
  for (const path of paths) expect(await rows(path)).toEqual([[1, "😀"]]);
  expect(await rows(csv(`\uFEFF${text}`), { encoding: "windows-1252" })).toEqual([[1, "😀"]]);
});

test("errors name the user's file, and no copy outlives the call", async () => {
  const path = file("a.csv.gz", gzipSync(utf16("id,name\n1,a\n2,b,c\n3,d\n")));
  const cut = csv(utf16("id\n1\n").subarray(0, -1));
  vi.stubEnv("TMPDIR", scratchFolder());
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(read(path)).rejects.toMatchObject({ details: { file: path, line: 3 } });
  expect(await failure(read(cut))).toContain(`${cut} is not utf-16le text`);
  expect(readdirSync(tmpdir())).toEqual([]);
});
