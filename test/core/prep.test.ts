import { join } from "node:path";
import { expect, test } from "vitest";
import { prepared } from "../support/prep.ts";
import { byEngine, duckdb, engine, newStore, refused } from "../support/store.ts";

const LOANS = `id,age,num_income,num_debt,city,flat,blank
1,20,10.5,1,T'ang,7,
2,,20.5,2,Oslo,7,
3,40,30.5,,T'ang,7,
4,60,,5,,7,
`;
const mean = { kind: "impute", strategy: "mean" };
const minmax = { kind: "scale", method: "minmax" };

async function withLoans() {
  const made = await newStore();
  await made.load("loans", LOANS, { types: { blank: "INTEGER" } });
  return made;
}

test("steps select among the current outputs, chain, and share passes", async () => {
  const { store, rows, outside } = await withLoans();
  const { name, fit, names, column, ...all } = await prepared(
    store,
    [
      { columns: "AGE", apply: [mean, minmax] },
      {
        columns: { prefix: "num_" },
        apply: [{ kind: "impute", strategy: "median" }, minmax],
        rename: { suffix: "_s" },
      },
      { columns: { excludeTypes: ["numeric"] }, apply: { kind: "impute", strategy: "mode" } },
      { columns: { pattern: "^f.+t$", types: ["integer"] }, apply: { kind: "scale" }, rename: { prefix: "z_" } },
      { columns: ["blank"], apply: { kind: "impute", strategy: "constant", value: -1 } },
      { columns: { suffix: "_s", exclude: ["num_debt_s"] }, apply: { ...minmax, range: [-1, 1], clip: true } },
    ],
    "loans",
  );
  expect(names).toEqual(["id", "age", "num_income_s", "num_debt_s", "city", "z_flat", "blank"]);
  expect(names.slice(1).map(column)).toEqual([
    [0, 0.5, 0.5, 1],
    [-1, 0, 1, 0],
    [0, 0.25, 0.25, 1],
    ["T'ang", "Oslo", "T'ang", "T'ang"],
    [0, 0, 0, 0],
    [-1, -1, -1, -1],
  ]);
  expect(fit).toMatchObject({ change: "created", rowCount: 4, levels: 3, passes: 3, statements: 4 });
  const { sql } = await store.prep.sql({ name, from: "loans" });
  expect(await rows(`${sql} order by 1`)).toEqual(all.rows);
  expect(await outside(sql)).toHaveLength(4);
});

test("a pipeline goes to a file, a table and a view, and minds the columns that it is given", async () => {
  const { store, rows, folder, write, load } = await withLoans();
  const steps = [{ columns: ["age", "num_debt"], apply: [mean, minmax], rename: { suffix: "_s" } }];
  await store.prep.fit({ name: "p", from: join(folder, "loans.csv"), steps });
  const transform = (from, fields) => store.prep.transform({ name: "p", from, ...fields });

  const out = join(folder, "out.parquet");
  await transform(write("new.csv", "note,age,num_debt\nz,100,\na,,\nm,0,\n"), { out });
  expect((await duckdb(`select note, age_s from '${out}'`)).map(Object.values)).toEqual([
    ["z", 2],
    ["a", 0.5],
    ["m", -0.5],
  ]);
  expect(await transform("loans", { into: "kept" })).toMatchObject({ into: "kept", rowCount: 4 });
  await transform("loans", { view: "live" });
  await load("loans", `${LOANS.split("\n")[0]}\n5,30,,,,7,\n`, { ifExists: "append" });
  expect(await rows("select age_s from live where id = 5")).toEqual([{ age_s: 0.25 }]);
  expect(await rows("select count(*) as n from kept")).toEqual([{ n: 4 }]);
  await refused(transform("loans", { view: "live" }), "ALREADY_EXISTS", "replace");
  await refused(transform("loans", { view: "kept", ifExists: "replace" }), "ALREADY_EXISTS");

  const lacking = "select age, num_debt as num_dept from loans where id = 1";
  await refused(transform(lacking), "UNKNOWN_COLUMN", '"num_debt"', 'Did you mean "num_dept"');
  expect((await transform(lacking, { missing: "skip" })).rows).toEqual([{ age_s: 0, num_dept: 1 }]);
  await refused(transform("select city as age, num_debt from loans"), "INVALID_VALUE", '"age" was integer');
  await refused(transform('select age, num_debt, id as "AGE_S" from loans'), "COLUMN_CLASH", "Step 1", "AGE_S");
  expect((await transform("select * from loans where id < 0")).rows).toEqual([]);

  const other = byEngine({ duckdb: "postgres", postgres: "duckdb" });
  const { sql, columns } = await store.prep.sql({ name: "p", from: "elsewhere", engine: other });
  expect(columns).toEqual(["age_s", "num_debt_s"]);
  expect(await duckdb(`with elsewhere as (select 30 as age, 5 as num_debt) ${sql}`)).toEqual([
    { age_s: 0.25, num_debt_s: 1 },
  ]);
});

test("faults name the step, and odd columns have a defined result", async () => {
  const { store } = await withLoans();
  const fit = (step, from = "loans") =>
    store.prep.fit({ name: "p", from, steps: [{ columns: "age", apply: mean }, step] });
  for (const [step, code, fragment] of [
    [{ columns: "agee", apply: mean }, "UNKNOWN_COLUMN", 'Did you mean "age"'],
    [{ columns: ["age", "Age"], apply: mean }, "INVALID_INPUT", "twice"],
    [{ columns: { prefx: "n" }, apply: mean }, "INVALID_INPUT", 'Did you mean "prefix"'],
    [{ columns: { pattern: "(" }, apply: mean }, "INVALID_INPUT", "pattern"],
    [{ columns: { prefix: "x" }, apply: mean }, "UNKNOWN_COLUMN", "selects none"],
    [{ columns: "age", apply: { kind: "scal" } }, "INVALID_INPUT", 'Did you mean "scale"'],
    [{ columns: "age", apply: { kind: "scale", clip: true } }, "INVALID_INPUT", 'no option "clip"'],
    [{ columns: "age", apply: [] }, "INVALID_INPUT", "empty"],
    [{ columns: "age", apply: mean, rename: { sufix: "x" } }, "INVALID_INPUT", 'Did you mean "suffix"'],
    [{ columns: "city", apply: minmax }, "INVALID_INPUT", '"city" is text'],
    [{ columns: "blank", apply: mean }, "INVALID_VALUE", 'impute of "blank": It has no value'],
  ]) {
    await refused(fit(step), code, "Step 2", fragment);
  }
  await refused(fit({ columns: "age", apply: minmax }, "select * from loans where id < 0"), "INVALID_VALUE", "no rows");

  const { names } = await prepared(
    store,
    [{ columns: { prefix: "num_" }, apply: mean, rename: { prefix: "é".repeat(40) } }],
    "loans",
  );
  expect(names.slice(2, 4).map((name) => Buffer.byteLength(name))).toEqual([63, 63]);

  if (engine === "teradata") return;
  const odd = (values) =>
    `select id, cast(x as double precision) as x from (values ${values.map((x, id) => `(${id}, '${x}')`).join()}) as t (id, x)`;
  const zscore = [{ columns: "x", apply: { kind: "scale" } }];
  const { column } = await prepared(store, zscore, odd([-4, 4, "NaN"]), odd([2, "NaN", "5e-324", "Infinity"]));
  expect(column("x")).toEqual([0.5, null, 0, "Infinity"]);
  await expect(store.prep.fit({ name: "q", from: odd(["NaN", "Infinity"]), steps: zscore })).rejects.toThrow(
    'Step 1, scale of "x"',
  );
});

const CUSTOMERS = `customerid,exited,surname,creditscore,geography,gender,age,tenure,balance,hascrcard,isactivemember,estimatedsalary,bank_products
1,0,Okafor,610,France,Male,34,2,0.0,1,1,48000.5,CreditCard
2,1,O'Neill,702,Spain,Female,51,7,91200.25,1,0,72000.0,"CreditCard,AutoLoan"
3,0,Weber,655,Germany,Male,,4,120400.0,0,1,39000.75,Savings
4,0,Martin,580,France,Male,27,1,15000.5,1,1,101000.0,"Savings,CreditCard"
5,1,Dr. Rao,810,Germany,Female,63,9,0.0,1,0,56000.25,AutoLoan
6,0,Petit,690,France,Male,41,5,64000.0,,1,88000.0,CreditCard
7,0,Ruiz,533,Spain,Female,22,3,47000.75,0,0,23000.5,"CreditCard,Savings"
8,1,Braun,745,Germany,Male,46,10,133000.0,1,0,150000.0,
9,0,Moreau,668,,Male,38,6,82000.5,1,1,67000.0,Savings
10,0,Blanc,599,France,Female,30,0,29000.0,1,1,94000.25,CreditCard
`;

test("a churn table becomes floats, named as tdprepview names them, in as many passes as levels", async () => {
  const { store, load } = await newStore();
  await load("customers", CUSTOMERS);
  const numbers = ["creditscore", "age", "tenure", "balance", "estimatedsalary"];
  const mode = { kind: "impute", strategy: "mode" };
  const steps = [
    { columns: numbers, apply: mean },
    { columns: ["geography", "gender", "bank_products"], apply: mode },
    { columns: ["hascrcard", "isactivemember"], apply: mode },
    { columns: numbers, apply: minmax },
    { columns: ["age"], apply: { kind: "power", method: "yeo-johnson" } },
    { columns: ["geography"], apply: { kind: "one_hot", maxCategories: 20 } },
    { columns: ["gender"], apply: { kind: "label", top: 1 } },
    { columns: ["bank_products"], apply: { kind: "multi_label", delimiter: ",", maxCategories: 20 } },
    { columns: { exclude: ["customerid", "exited", "surname"] }, apply: { kind: "cast", to: "float" } },
  ];
  const { fit, rows } = await prepared(store, steps, "customers");
  expect(Object.entries(rows.find(({ customerid }) => customerid === 2))).toEqual(
    Object.entries({
      customerid: 2,
      exited: 1,
      surname: "O'Neill",
      creditscore: (702 - 533) / (810 - 533),
      geography__OHE_1_France: 0,
      geography__OHE_2_Germany: 0,
      geography__OHE_3_Spain: 1,
      geography__OHE_0_otherwise: 0,
      gender: 0,
      age: expect.any(Number),
      tenure: 0.7,
      balance: 91200.25 / 133000,
      hascrcard: 1,
      isactivemember: 0,
      estimatedsalary: (72000 - 23000.5) / (150000 - 23000.5),
      bank_products__MLB_1_CreditCard: 1,
      bank_products__MLB_2_Savings: 0,
      bank_products__MLB_3_AutoLoan: 1,
    }),
  );
  expect(rows.flatMap(Object.values)).not.toContain(null);
  expect(fit.levels).toBe(4);
  expect(fit.passes).toBeLessThanOrEqual(4);
});
