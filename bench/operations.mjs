import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { evaluate } from "../scripts/bundle/evaluate.mjs";
import { median } from "./measure.mjs";
import {
  COPY,
  errandsOn,
  forgottenAmong,
  LEFT_OUT,
  ON_REQUEST,
  operationOf,
  runErrand,
  TERMINAL_ONLY,
  THROUGH_ALL,
} from "./operations/errands.mjs";
import { fillShop, SIZES } from "./operations/shop.mjs";
import { STORE, SURFACES } from "./operations/surfaces.mjs";

const WORST = 10;
const p90 = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length * 0.9)];
const among = (list, name) => list === "" || list.split(",").includes(name);

/** Fills the folder, or finds it filled by an earlier run, and gives the function that puts it back as it was then. */
async function shopIn(folder, size, openStore) {
  const original = `${folder}-original`;
  if (!existsSync(original)) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    const store = await openStore({ path: join(folder, STORE), create: true });
    await fillShop(store, folder, size);
    await store.close();
    cpSync(folder, original, { recursive: true, preserveTimestamps: true });
  }
  return () => {
    for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
    cpSync(original, folder, { recursive: true, preserveTimestamps: true });
    cpSync(join(original, STORE), join(folder, COPY));
  };
}

/** By call, its measure in each round. A call that fails ends its errand. */
async function tour(surface, errands, size, { reset, rounds, failures }) {
  const measures = new Map();
  for (let round = 0; round < rounds; round++) {
    if (round > 0) reset();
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

const ms = (value) => `${Math.round(value).toLocaleString("en-US")} ms`;

function tableOf(rows) {
  return [
    "| Call | Store | Surface | Time | Floor | Over it | CPU | Statements |",
    "| --- | --- | --- | ---: | ---: | ---: | ---: | ---: |",
    ...rows.map(
      ({ label, size, surface, time, floor, over, cpu, statements }) =>
        `| ${label} | ${size} | ${surface} | ${ms(time)} | ${ms(floor)} | ${ms(over)} | ${ms(cpu)} | ${statements.toLocaleString("en-US")} |`,
    ),
  ].join("\n");
}

/** @param tours - The rows of each store and surface. */
function summaryOf(tours) {
  const lines = tours.map((rows) => {
    const at = (pick, of) => ms(pick(rows.map((row) => row[of])));
    return `| ${rows[0].size} | ${rows[0].surface} | ${rows.length} | ${at(median, "time")} | ${at(median, "over")} | ${at(p90, "time")} | ${at(p90, "over")} |`;
  });
  return [
    "| Store | Surface | Calls | Median time | Median over the floor | p90 time | p90 over the floor |",
    "| --- | --- | ---: | ---: | ---: | ---: | ---: |",
    ...lines,
  ].join("\n");
}

function isMade(label, { size, surface, calls }) {
  if (!among(calls, operationOf(label))) return false;
  if (TERMINAL_ONLY.includes(label)) return surface === "library" || surface === "cli";
  if (size === "small" || calls !== "") return true;
  return !ON_REQUEST.includes(label) && (surface === "library" || !THROUGH_ALL.includes(label));
}

/** Every operation on every surface and both stores, ranked by the time that is not the engine's. */
export async function everyOperation({ openStore, dist, folder, rounds, calls, surfaces, sizes, report }) {
  const { operations } = await evaluate(resolve("src/app.ts"));
  const forgotten = forgottenAmong(operations.map(({ name }) => name));
  assert.deepEqual(forgotten, [], "Give these a call or a reason in bench/operations/errands.mjs");
  const [tours, failures] = [[], new Set()];
  for (const [size, counts] of Object.entries(SIZES).filter(([name]) => among(sizes, name))) {
    const home = resolve(folder, size);
    const reset = await shopIn(home, counts, openStore);
    for (const [name, start] of Object.entries(SURFACES).filter(([surface]) => among(surfaces, surface))) {
      const began = performance.now();
      const isWanted = ([label]) => isMade(label, { size, surface: name, calls });
      const errands = errandsOn(counts).filter((errand) => errand.some(isWanted));
      reset();
      const surface = await start(dist, home);
      const measures = await tour(surface, errands, counts, { reset, rounds, failures }).finally(surface.stop);
      const rows = [...measures].map(([label, own]) => {
        const typical = (of) => median(own.map((measure) => measure[of]));
        const [time, floor, cpu, statements] = ["time", "floor", "cpu", "statements"].map(typical);
        return { label, size, surface: name, time, floor, cpu, statements, over: Math.max(0, time - floor) };
      });
      if (rows.length > 0) tours.push(rows);
      console.error(
        `${size} store, ${name}: ${rows.length} calls in ${Math.round((performance.now() - began) / 1000)} s`,
      );
    }
  }
  const ranked = tours.flat().toSorted((a, b) => b.over - a.over);
  const worst = ranked.filter(({ label }, index) => ranked.findIndex((row) => row.label === label) === index);
  console.log(`\n${tableOf(worst.slice(0, WORST))}\n\n${summaryOf(tours)}\n\nNot measured:`);
  for (const reason of new Set(Object.values(LEFT_OUT))) {
    const names = Object.keys(LEFT_OUT).filter((name) => LEFT_OUT[name] === reason);
    console.log(`- ${names.join(", ")}: ${reason}`);
  }
  if (calls === "") console.log(`- ${ON_REQUEST.join(", ")}: on the large store, only when --calls names them`);
  if (report) writeFileSync(report, `${tableOf(ranked)}\n`);
  assert.deepEqual([...failures], [], "Some calls failed");
}
