// What preprocessors make of odd columns and values. To add a kind, add a row to CASES.
import { expect, test } from "vitest";
import { prepared } from "../support/prep.ts";
import { engine, newStore, refused } from "../support/store.ts";

const hasInfinity = engine !== "teradata";

/** What `x` holds when a pipeline is fitted. */
const FITTED_ON = {
  usual: [0, 10, 10, 20, 40, null, ...(hasInfinity ? ["NaN"] : [])],
  constant: [10, 10, 10],
  oneRow: [10],
  allNull: [null, null],
  empty: [],
  infinite: hasInfinity ? ["-Infinity", 0, 40, "Infinity"] : [-1e300, 0, 40, 1e300],
};
/** What it holds when it is transformed. Teradata has no NaN or infinity, and gets the nearest that it has. */
const PROBES = [null, "NaN", "-Infinity", -1e300, -5, 1e-320, 10, 30, 50, 1e300, "Infinity"];
const NEAREST = { NaN: null, "-Infinity": -1e300, Infinity: 1e300, "1e-320": 1e-300 };

const _ = null;
const Z = 5.199337582605575;
const noValue = { allNull: /"x": It has no value/ };
const constantly = (results) => ({ constant: results, oneRow: results, ...noValue });
const always = (results) => ({ usual: results, allNull: results });

/** A preprocessor, and by what it is fitted on: its last output for each of the probes, or its error. */
// biome-ignore format: a table
const CASES = [
  [{ kind: "normalize" }, always([_, _, _, _, -1, 0, 1, 1, 1, _, _])],
  [{ kind: "normalize", norm: "max" }, { usual: [_, _, _, _, -1, 0, 1, 1, 1, _, _] }],
  [{ kind: "binarize", threshold: 10 }, always([_, _, 0, 0, 0, 0, 0, 1, 1, 1, 1])],
  [{ kind: "polynomial", degree: 3 }, always([_, _, _, _, -125, 0, 1000, 27_000, 125_000, _, _])],
  [{ kind: "clip", lower: 0, upper: 40 }, always([_, _, 0, 0, 0, 0, 10, 30, 40, 40, 40])],
  [{ kind: "clip", method: "quantile", upper: 0.875 }, { usual: [_, _, -Infinity, -1e300, -5, 0, 10, 30, 30, 30, 30] }],
  [{ kind: "clip", method: "quantile" }, constantly([_, _, 10, 10, 10, 10, 10, 10, 10, 10, 10])],
  [{ kind: "clip", method: "std", deviations: 0.5 }, {
    infinite: [_, _, 10, 10, 10, 10, 10, 30, 30, 30, 30],
    ...constantly([_, _, 10, 10, 10, 10, 10, 10, 10, 10, 10]),
  }],
  [{ kind: "quantile", quantiles: 5 }, {
    usual: [_, _, 0, 0, 0, 0, 0.375, 0.875, 1, 1, 1],
    infinite: [_, _, 0, 0, 0, 0, 0.25, 0.75, 1, 1, 1],
    ...constantly([_, _, 0, 0, 0, 0, 0, 1, 1, 1, 1]),
  }],
  [{ kind: "quantile", quantiles: 5, output: "normal" }, {
    usual: [_, _, -Z, -Z, -Z, -Z, -0.318639363964, 1.150349380376, Z, Z, Z],
    constant: [_, _, -Z, -Z, -Z, -Z, -Z, Z, Z, Z, Z],
  }],
  [{ kind: "bins", edges: [10, 50] }, always([_, _, 0, 0, 0, 0, 1, 1, 2, 2, 2])],
  [{ kind: "bins", strategy: "uniform", count: 4 }, {
    infinite: [_, _, 0, 0, 0, 0, 1, 3, 3, 3, 3],
    ...constantly([_, _, 0, 0, 0, 0, 0, 0, 0, 0, 0]),
  }],
  [{ kind: "bins", count: 4 }, {
    usual: [_, _, 0, 0, 0, 0, 1, 2, 2, 2, 2],
    ...constantly([_, _, 0, 0, 0, 0, 0, 0, 0, 0, 0]),
  }],
  [{ kind: "quantile" }, { empty: /no rows/ }],
  [{ kind: "bins" }, { empty: /no rows/ }],
  [{ kind: "clip", method: "std" }, { empty: /no rows/ }],
  [{ kind: "clip" }, { usual: /Give "lower", "upper" or both/ }],
  [{ kind: "clip", lower: 2, upper: 1 }, { usual: /"lower" is above "upper"/ }],
  [{ kind: "clip", method: "quantile", upper: 99 }, { usual: /shares from 0 to 1/ }],
  [{ kind: "clip", method: "std", upper: 3 }, { usual: /takes "deviations"/ }],
  [{ kind: "bins", strategy: "uniform", edges: [1] }, { usual: /not both/ }],
];

function near(value) {
  if (value === -Infinity) return hasInfinity ? "-Infinity" : near(-1e300);
  const close = expect.closeTo(value ?? 0, 8 - Math.log10(Math.max(1, Math.abs(value))));
  return value === null ? null : close;
}

test("odd columns and values give a defined result, or a clear error", async () => {
  const { store, load } = await newStore();
  const probes = hasInfinity ? PROBES : PROBES.map((x) => (String(x) in NEAREST ? NEAREST[x] : x));
  const lines = Object.entries({ ...FITTED_ON, probes }).flatMap(([part, values]) =>
    values.map((x, id) => `${part},${id},${x ?? ""}\n`),
  );
  await load("odd", `part,id,x\n${lines.join("")}`, { types: { x: "DOUBLE PRECISION" } });
  const rowsOf = (part, columns) => `select id, ${columns} from odd where part = '${part}'`;

  for (const part of Object.keys(FITTED_ON)) {
    const cases = CASES.filter(([, by]) => part in by).map(([preprocessor, by], at) => ({
      title: `${JSON.stringify(preprocessor)} fitted on ${part}`,
      column: `case${at}x`,
      apply: [preprocessor],
      expected: by[part],
    }));
    for (const { title, apply, expected } of cases.filter((each) => each.expected instanceof RegExp)) {
      const fit = store.prep.fit({ name: "refused", from: rowsOf(part, "x"), steps: [{ columns: ["x"], apply }] });
      expect.soft(await fit.then(() => "fitted", String), title).toMatch(expected);
    }
    // Those that succeed share one pipeline, each on its own copy of the column.
    const defined = cases.filter(({ expected }) => Array.isArray(expected));
    if (defined.length === 0) continue;
    const copies = defined.map(({ column }) => `x as ${column}`);
    const steps = defined.map(({ column, apply }) => ({ columns: [column], apply }));
    const result = await prepared(store, steps, rowsOf(part, copies), rowsOf("probes", copies));
    for (const { title, column, expected } of defined) {
      const output = result.names.findLast((name) => name.startsWith(column));
      expect.soft(result.column(output), title).toEqual(expected.map(near));
    }
  }
});

test("norms and polynomial terms combine columns", async () => {
  const { store, load } = await newStore();
  await load("t", "id,a,b\n1,3000000000,-4000000000\n2,0,0\n3,,2\n");
  const wide = Array.from({ length: 20 }, (_x, at) => `b * ${at + 1} as w${at}`);
  const from = `select id, a, b, a as c, b as d, ${wide.join(", ")} from t`;
  const steps = [
    { columns: ["a", "b"], apply: [{ kind: "polynomial" }] },
    { columns: ["c", "d"], apply: [{ kind: "normalize" }] },
    { columns: { prefix: "w" }, apply: [{ kind: "normalize", norm: "max" }] },
  ];
  const { rows } = await prepared(store, steps, from);
  expect(rows).toMatchObject([
    { a: 3e9, b: -4e9, a__POW_2: 9e18, a__X_b: -12e18, b__POW_2: 16e18, c: 0.6, d: -0.8, w0: -0.05, w19: -1 },
    { a__X_b: 0, c: 0, d: 0, w0: 0 },
    { a__X_b: null, b__POW_2: 4, c: null, d: null, w9: 0.5 },
  ]);
  const tooMany = [{ columns: { prefix: "w" }, apply: [{ kind: "polynomial", degree: 10 }] }];
  await refused(prepared(store, tooMany, from), "LIMIT_EXCEEDED", "more than 1000 terms");
});
