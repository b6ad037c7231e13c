// Preprocessors against scikit-learn: both fit on one part of the credit data and transform another.
//
// Each file in prep-cases/ exports `cases`, and may export `python`, code to run first. A case has:
//   name, columns, apply   one step of a pipeline
//   sklearn     a Python expression: a transformer, which is fitted with loan_status as its target, or the expected
//               rows. It sees the frames `train` and `test`, and their chosen columns as `X` and `T`.
//   tolerance   1e-6 unless given; relative for values beyond 1
//   on          "train" to transform the rows that were fitted on
//   arrange     (rows, names) => rows, to put our outputs in scikit-learn's order
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sharedData } from "../support/shared.ts";
import { duckdb, engine, newStore } from "../support/store.ts";

const folderOfCases = join(import.meta.dirname, "prep-cases");
const caseFiles = readdirSync(folderOfCases).filter((name) => name.endsWith(".ts"));
const env = {
  ...process.env,
  PYTHONPATH: process.env.ALMANAC_TEST_PYTHON ?? process.env.PYTHONPATH,
  OMP_NUM_THREADS: "1",
};
// The stand-in for Teradata is slow.
const sizes = engine === "teradata" ? { train: 120, test: 30 } : { train: 2000, test: 500 };

// scikit-learn refuses missing values in many places, so the blanked columns stand beside the whole ones.
const loans = (data) => `
  select row_number() over (order by loan_id * 7919 % 10007, loan_id) as id, zipcode, loan_status,
    person_age as age, person_income as income, person_emp_length as employed, loan_amnt as amount,
    loan_int_rate as rate, loan_int_rate - 11 as spread, person_home_ownership as home, loan_intent as intent,
    person_home_ownership || ',' || loan_intent as tags,
    if(loan_id % 7 = 0, null, person_age) as age_gaps, if(loan_id % 11 = 0, null, person_income) as income_gaps,
    if(loan_id % 13 = 0, null, loan_int_rate) as rate_gaps, if(loan_id % 17 = 0, null, loan_intent) as intent_gaps
  from '${data}/loan_table.parquet' where person_emp_length is not null and loan_int_rate is not null`;

async function loadParts(data, { store, folder }) {
  const files = { train: join(folder, "train.parquet"), test: join(folder, "test.parquet") };
  await duckdb(`create table loans as ${loans(data)};
    copy (from loans order by id limit ${sizes.train}) to '${files.train}';
    copy (from loans order by id limit ${sizes.test} offset ${sizes.train}) to '${files.test}'`);
  for (const [part, file] of Object.entries(files)) await store.source.load({ name: `${part}_loans`, files: [file] });
  return files;
}

function askScikitLearn(request) {
  const options = { env, input: JSON.stringify(request), encoding: "utf8", maxBuffer: 2 ** 28 };
  const { status, stdout, stderr } = spawnSync("python3", [join(folderOfCases, "expected.py")], options);
  expect(status === 0 ? "ran" : stderr).toBe("ran");
  return JSON.parse(stdout);
}

/** The step's outputs, without the columns that pass through. */
async function transformed(store, name, { columns, apply, on = "test", arrange = (rows) => rows }, sourceColumns) {
  await store.prep.fit({ name, from: "train_loans", steps: [{ columns, apply }] });
  // Outputs take their inputs' places, and scikit-learn's come in the order of `columns`.
  const inOrder = [...new Set([...columns, ...sourceColumns])].map((column) => `"${column}"`);
  const { sql } = await store.prep.sql({ name, from: `select ${inOrder.join(", ")} from ${on}_loans` });
  const result = await store.sql.query({ sql, limit: sizes.train });
  const names = result.columns
    .map((column) => column.name)
    .filter((output) => columns.includes(output) || !sourceColumns.includes(output));
  const rows = result.rows.toSorted((a, b) => a.id - b.id).map((row) => names.map((output) => row[output]));
  return arrange(rows, names);
}

function differences(ours, theirs, tolerance = 1e-6) {
  const agree = (a, b) =>
    typeof b === "number" && a !== null ? Math.abs(a - b) <= tolerance * Math.max(1, Math.abs(b)) : a === b;
  return theirs
    .map((expected, row) => ({ row, expected, got: ours[row] }))
    .filter(({ expected, got }) => got?.length !== expected.length || expected.some((b, at) => !agree(got[at], b)));
}

test.for(caseFiles)("the cases of %s agree with scikit-learn", async (file, context) => {
  const data = sharedData("credit", context);
  const findable = "import importlib.util as u; assert all(map(u.find_spec, ['sklearn', 'pandas', 'pyarrow']))";
  const missing = !process.env.CI && spawnSync("python3", ["-c", findable], { env }).status !== 0;
  context.skip(missing, "needs python3 with scikit-learn, pandas and pyarrow: set ALMANAC_TEST_PYTHON to their folder");
  const { cases, python = "" } = await import(join(folderOfCases, file));
  const { store, folder } = await newStore();
  const answers = askScikitLearn({ ...(await loadParts(data, { store, folder })), python, cases });
  expect(Object.keys(answers), "each case has its own name").toHaveLength(cases.length);
  const source = await store.sql.query({ sql: "select * from test_loans", limit: 1 });
  const sourceColumns = source.columns.map(({ name }) => name);

  for (const [at, each] of cases.entries()) {
    const { rows: theirs, error } = answers[each.name];
    const found = await transformed(store, `case_${at}`, each, sourceColumns).then(
      (ours) =>
        error ??
        (ours.length === theirs.length ? differences(ours, theirs, each.tolerance).slice(0, 3) : "row counts differ"),
      String,
    );
    expect.soft(found, each.name).toEqual([]);
  }
});
