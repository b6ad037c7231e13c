import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect, inject, test } from "vitest";
import { duckdb } from "../support/store.ts";
import { expectAccessible, expectText, newSite, noChromium, PHONE, untilLoaded, visit } from "./support.ts";

const ODD = `it's "odd", $HOME <b>`;
const SPINE = "-my label's.csv";
const LABELS = "buyer's id;when;churned\nb;02/03/2024;true\na;06/03/2024;false\nz;06/03/2024;true\n";
const TRAINING_SET =
  "buyer's id,when,churned,total,total_LAG_3D\nb,2024-03-02,true,7,\na,2024-03-06,false,2,1\nz,2024-03-06,true,,\n";

let site, reader, writer;

beforeAll(async () => {
  if (noChromium) return;
  site = await newSite();
  const files = [site.write("facts.csv", "k,v,ts\na,1,2024-03-01\nb,7,2024-03-01\na,2,2024-03-05\n")];
  await site.store.source.load({ name: "facts", files, time: "ts", inclusive: true });
  const sql = `select k, v as total, v * 10 as "${ODD.replaceAll('"', '""')}" from facts where ts = $at`;
  await site.store.process.define({ name: "spend", entity: ["k"], sql });
  for (const at of ["2024-03-01", "2024-03-05"]) await site.store.process.run({ at });
  [reader, writer] = [await site.serve({ access: "read", folders: [] }), await site.serve({ access: "admin" })];
});

const button = (page, name) => page.getByRole("button", { name, exact: true });
const firstRows = (page) => page.getByRole("table", { name: "First rows" });
const upload = (page) =>
  page.getByLabel("Spine file").setInputFiles({ name: SPINE, mimeType: "text/csv", buffer: Buffer.from(LABELS) });

async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), button(page, name).click()]);
  const path = join(site.folder, "downloads", file.suggestedFilename());
  await file.saveAs(path);
  return path;
}

test("a reader builds a training set from a spreadsheet's file, with a receipt that reproduces it", async () => {
  const page = await visit(`${reader}/build`, { refusals: [400] });
  await page.getByLabel("Search the features").fill("tot");
  await page.keyboard.press("Enter");
  await page.getByText("Lags and leads").click();
  await page.getByLabel("By how many").fill("3");
  await button(page, "Add").click();
  await upload(page);
  await expectText(page.getByRole("alert"), "02/03/2024");
  await page.getByLabel("Date format").selectOption("day-first");
  await page.getByLabel("Column for k").selectOption("buyer's id");
  await expectText(firstRows(page), /a\s+2024-03-06\s+false\s+2\s+1/);
  await expectText(page.getByRole("region", { name: "Coverage" }), "66.7%", "2 matched", "1 before its first run");
  await expectText(page.getByRole("main"), '1 row came before the first run of "spend"');
  expect(await button(page, "Save in the store").getAttribute("aria-disabled")).toBe("true");
  await expectAccessible(page);

  await page.reload();
  await expectText(page.getByRole("main"), `Choose ${SPINE} again`);
  await page.evaluate(
    ([name, text]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    },
    [SPINE, LABELS],
  );
  const rows = await download(page, "Download CSV");
  expect(readFileSync(rows, "utf8")).toBe(TRAINING_SET);
  expect(await download(page, "Download the receipt")).toBe(`${rows}.receipt.json`);
  expect(await site.store.dataset.reproduce({ receipt: rows })).toMatchObject({ kept: { state: "intact" } });
});

test("the code that is shown gives the rows that are downloaded, whatever the names", async () => {
  const { folder, write } = site;
  mkdirSync(join(folder, "node_modules/almanac-store"), { recursive: true });
  write("node_modules/almanac-store/package.json", '{ "type": "module", "exports": "./index.js" }');
  write("node_modules/almanac-store/index.js", `export * from "${join(inject("dist"), "index.js")}";`);
  write(SPINE, LABELS);
  const python = process.env.ALMANAC_TEST_PYTHON;
  const run = (program, ...words) =>
    promisify(execFile)(program, words, {
      cwd: folder,
      env: { ...process.env, PYTHONPATH: python, no_proxy: "127.0.0.1" },
    });
  const rowsIn = (file) => duckdb(`select columns(*)::varchar from '${resolve(folder, file)}'`);
  const choices = { feature: `spend.${ODD}`, tab: "code", file: SPINE, dateFormat: "day-first", "key.k": "buyer's id" };
  const page = await visit(`${reader}/build?${new URLSearchParams(choices)}`);
  await upload(page);
  const shown = async (name) =>
    (await page.getByRole("region", { name }).locator("pre > div").allTextContents()).join("\n");

  for (const { kind, out, values } of [
    { kind: "Training set", out: "training-set.parquet", values: ["70", "20", null] },
    { kind: "History", out: "history.parquet", values: ["10", "20", "70"] },
  ]) {
    await page.getByRole("radio", { name: kind }).click();
    await expectText(page.getByRole("region", { name: "Command line" }), out);
    const downloaded = await rowsIn(await download(page, "Download Parquet"));
    expect(downloaded.map((row) => row[ODD])).toEqual(values);
    // An open period ends when it is read.
    const same = downloaded.map(({ valid_to: _end, ...row }) => row);
    const almanac = `almanac() { "${process.execPath}" "${join(inject("dist"), "cli.js")}" "$@"; }`;
    const programs = [
      ["sh", "-c", `${almanac}\n${await shown("Command line")}`],
      [process.execPath, "--input-type=module", "-e", await shown("TypeScript")],
      ...(python ? [["python3", "-c", `${await shown("Python")}\nrows.to_parquet("${out}")`]] : []),
    ];
    for (const program of programs) {
      await run(...program);
      expect(await rowsIn(out)).toMatchObject(same);
      rmSync(join(folder, out));
    }
  }
});

test("a saved training set is listed, and shows its rows and its receipt", async () => {
  const page = await visit(`${writer}/build?feature=total`);
  await page.getByLabel("Or a spine in the store").selectOption("facts");
  await button(page, "Save in the store").click();
  await page.getByLabel("Name").fill("train");
  await button(page, "Save").click();
  await page.waitForURL("**/datasets/train");
  await expectText(firstRows(page), /b\s+7\s+2024-03-01\s+7/);
  await page.getByRole("link", { name: "Receipt" }).click();
  await button(page, "Verify").click();
  await expectText(page.getByRole("main"), "The store still gives the same 3 rows. The table holds them too.");
  await expectAccessible(page);
  await page.goto(`${writer}/build?feature=total&kind=history`);
  await button(page, "Save in the store").click();
  await page.getByLabel("Name").fill("TRAIN");
  await page.getByLabel("TRAIN exists").waitFor();
  await page.goto(`${writer}/datasets?q=training`);
  await expectText(page.getByRole("table", { name: "Datasets" }), /train\s+training set/);
  await expectAccessible(page);
});

test("on a phone, a snapshot is saved, rebuilt at another time, and repaired once dropped", async () => {
  const page = await visit(`${writer}/build?feature=spend&kind=snapshot`, { ...PHONE, refusals: [400, 404, 409] });
  await page.getByLabel("As of").fill("2024-03-02");
  expect(readFileSync(await download(page, "Download CSV"), "utf8")).toMatch(/\na,1,10\nb,7,70\n$/);
  await expectText(firstRows(page), ODD, /b\s+7\s+70/);
  await expectAccessible(page);
  await button(page, "Save in the store").click();
  await page.getByLabel("Name").fill("march");
  await page.keyboard.press("Enter");
  await button(page, "Rebuild…").click();
  await page.getByLabel("As of").fill("2024-03-06");
  await page.getByLabel("New name").fill("later");
  await page.keyboard.press("Enter");
  await page.waitForURL("**/datasets/later");
  await expectText(page.locator("h1"), "later");
  expect(readFileSync(await download(page, "Download CSV"), "utf8")).toMatch(/\na,2,20\n$/);

  await untilLoaded(page);
  await duckdb("drop view march", site.path);
  await page.goto(`${writer}/datasets/march`);
  await button(page, "Repair").click();
  await button(page, "Carry it out").click();
  await expectText(firstRows(page), /b\s+7\s+70/);
  await expectAccessible(page);
});
