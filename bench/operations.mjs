import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { evaluate } from "../scripts/bundle/evaluate.mjs";
import { median } from "./measure.mjs";
import { errandsOn, forgottenAmong, LEFT_OUT, operationOf, runErrand, TERMINAL_ONLY } from "./operations/errands.mjs";
import { fillShop, SIZES } from "./operations/shop.mjs";
import { SURFACES } from "./operations/surfaces.mjs";

const WORST = 20;
const among = (list, name) => list === "" || list.split(",").includes(name);

/** Fills the folder, or finds it filled by an earlier run, and gives the function that puts it back as it was then. */
async function shopIn(folder, size, openStore) {
  const original = `${folder}-original`;
  if (!existsSync(original)) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    const store = await openStore({ path: join(folder, "shop.duckdb"), create: true });
    await fillShop(store, folder, size);
    await store.close();
    cpSync(folder, original, { recursive: true, preserveTimestamps: true });
  }
  return () => {
    for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
    cpSync(original, folder, { recursive: true, preserveTimestamps: true });
  };
}

/** By call, its measure in each round. A call that fails ends its errand. */
async function tour(surface, errands, size, { reset, rounds, failures }) {
  const measures = new Map();
  for (let round = 0; round < rounds; round++) {
    reset();
    for (const errand of errands) {
      await runErrand(errand, size, async (name, input, label) => {
        const { output, error, ...measure } = await surface.call(name, input);
        if (error !== undefined) throw new Error(`${label}: ${error}`);
        measures.set(label, [...(measures.get(label) ?? []), measure]);
        return output;
      }).catch(({ message }) => failures.add(message));
    }
  }
  return measures;
}

function tableOf(rows) {
  const ms = (value) => `${Math.round(value).toLocaleString("en-US")} ms`;
  return [
    "| Call | Store | Surface | Time | Floor | Over it | CPU | Statements |",
    "| --- | --- | --- | ---: | ---: | ---: | ---: | ---: |",
    ...rows.map(
      ({ label, size, surface, time, floor, over, cpu, statements }) =>
        `| ${label} | ${size} | ${surface} | ${ms(time)} | ${ms(floor)} | ${ms(over)} | ${ms(cpu)} | ${statements} |`,
    ),
  ].join("\n");
}

/** Every operation on every surface and both stores, ranked by the time that is not the engine's. */
export async function everyOperation({ openStore, dist, folder, rounds, calls, surfaces, sizes, report }) {
  const { operations } = await evaluate(resolve("src/app.ts"));
  const forgotten = forgottenAmong(operations.map(({ name }) => name));
  assert.deepEqual(forgotten, [], "Give these a call or a reason in bench/operations/errands.mjs");
  const [rows, failures] = [[], new Set()];
  for (const [size, counts] of Object.entries(SIZES).filter(([name]) => among(sizes, name))) {
    const home = resolve(folder, size);
    const reset = await shopIn(home, counts, openStore);
    for (const [name, start] of Object.entries(SURFACES).filter(([surface]) => among(surfaces, surface))) {
      const isWanted = ([label]) =>
        among(calls, operationOf(label)) && (["library", "cli"].includes(name) || !TERMINAL_ONLY.includes(label));
      const errands = errandsOn(counts).filter((errand) => errand.some(isWanted));
      reset();
      const surface = await start(dist, home);
      const measures = await tour(surface, errands, counts, { reset, rounds, failures }).finally(surface.stop);
      for (const [label, own] of measures) {
        const typical = (of) => median(own.map((measure) => measure[of]));
        const [time, floor, cpu, statements] = ["time", "floor", "cpu", "statements"].map(typical);
        rows.push({ label, size, surface: name, time, floor, cpu, statements, over: Math.max(0, time - floor) });
      }
    }
  }
  const ranked = rows.toSorted((a, b) => b.over - a.over);
  const worst = ranked.filter(({ label }, index) => ranked.findIndex((row) => row.label === label) === index);
  console.log(`${tableOf(worst.slice(0, WORST))}\n`);
  for (const size of new Set(rows.map((row) => row.size))) {
    for (const surface of new Set(rows.map((row) => row.surface))) {
      const own = rows.filter((row) => row.size === size && row.surface === surface);
      const [time, over] = ["time", "over"].map((of) => Math.round(median(own.map((row) => row[of]))));
      console.log(
        `${size} store, ${surface}: the median of ${own.length} calls is ${time} ms; over the floor, ${over} ms`,
      );
    }
  }
  console.log(`\nNot measured:`);
  for (const [name, reason] of Object.entries(LEFT_OUT)) console.log(`- ${name}: ${reason}`);
  if (report) writeFileSync(report, `${tableOf(ranked)}\n`);
  assert.deepEqual([...failures], [], "Some calls failed");
}
