import { join } from "node:path";
import { expect, test } from "vitest";
import { openStore, operations } from "../../src/app.ts";
import { byEngine, engine, newStore, refused } from "../support/store.ts";

const OBJECTS = `source view process second applied calendar days segments parts snapshot
  history table pipeline imported ingestion target domain`.split(/\s+/);
const COLUMNS = ["key", "amount", "time", "part", "feature", "extra", "label", "spineKey", "alias", "split", "tag"];
/** Those that name a table, a view or a schema in the database. */
const TABLES = "source calendar days segments parts snapshot history table target domain".split(" ");
const ROLES = [...OBJECTS, ...COLUMNS];

const named = (nameOf) => Object.fromEntries(ROLES.map((role, index) => [role, nameOf(role, index)]));
/** Objects and columns take the words apart, so that each word can be both. */
const fromWords = (words, first) =>
  named((role) => {
    const roles = OBJECTS.includes(role) ? OBJECTS : COLUMNS;
    const ordered = [...first.filter((each) => roles.includes(each)), ...roles.filter((each) => !first.includes(each))];
    return words[ordered.indexOf(role)] ?? `${role}_plain`;
  });

const KEYWORDS = "select order group where union having join case when distinct grant into user all and not null";
const WORDS = ["__proto__", "constructor", "toString", "valueOf", ...KEYWORDS.split(" ")];
/** A server's own limit leaves room for what is put after a name, as in `_LAG_1D`. */
const LONGEST = byEngine({ duckdb: 200, postgres: 45, teradata: 100, trino: 100 });

const PUNCTUATED = named((role, n) => {
  // These two are given where a file could stand.
  const slashes = role === "table" || role === "process" ? "" : "\\/*";
  const full = `${n} É"t'é \`中😀; -- $& ${slashes}%{}`;
  // Trino keeps "$" for itself, and takes no emoji there.
  const name = engine === "trino" && TABLES.includes(role) ? full.replaceAll(/\$|😀/gu, "") : full;
  return name + "x".repeat(LONGEST - name.length);
});
/** Keywords, and what every JavaScript object seems to hold. The latter are no engine's matter. */
const WORDED = [
  fromWords(WORDS, ["source", "process", "key", "feature", "part", "amount"]),
  ...byEngine({ duckdb: [fromWords(WORDS, ["process", "source", "feature", "key", "label"])], postgres: [] }),
];

/** They take no name of an object or a column. */
const NAMELESS = /^(skill|job|usage)\.|^(doctor|index\.update|storage\.(persist|discover)|thread\.list|sql\.reports)$/;

const quoted = (name) => `"${name.replaceAll('"', '""')}"`;
const csvOf = (names, ...rows) => `${[names.map(quoted).join(), ...rows].join("\n")}\n`;

/** The life of one of everything, as calls in order. An input may be a function of the results so far. */
function* callsWith(n, { write }) {
  const q = Object.fromEntries(Object.entries(n).map(([role, name]) => [role, quoted(name)]));
  const [at, later] = ["2025-03-05", "2025-03-06"];
  const columns = [n.key, n.amount, n.time, n.part];
  const total = `cast(sum(${q.amount}) as integer) as ${q.feature}`;
  const sql = `select ${q.key}, ${total}, count(*) as ${q.extra} from ${q.source} group by ${q.key}`;
  const sameSql = sql.replace("group by", "where 1 = 1 group by");
  const [key, segment, features] = [{ [n.key]: 1 }, { [n.part]: 1 }, [`${n.process}.${n.feature}`]];
  const [feature] = features;
  const spine = write("spine.csv", csvOf([n.spineKey, n.time], "1,2025-03-07", "2,2025-03-07"));
  const joining = { spine, time: n.time, features, keys: { [n.key]: n.spineKey } };
  const steps = [{ columns: [n.feature], apply: { kind: "scale" } }];
  const confirm = true;

  const sales = write("sales.csv", csvOf(columns, "1,3,2025-03-01,1", "1,4,2025-03-02,1", "2,5,2025-03-03,2"));
  const types = { [n.key]: "INTEGER", [n.amount]: "INTEGER" };
  yield ["source.load", { name: n.source, files: [sales], time: n.time, types }];
  const row = { [n.key]: 3, [n.amount]: 9, [n.time]: "2025-03-04", [n.part]: 2 };
  yield ["source.load", { name: n.source, rows: [row], ifExists: "merge", keys: [n.key, n.time] }];
  yield ["source.define", { name: n.view, sql: `select * from ${q.source} where ${q.amount} > 3` }];
  yield ["source.profile", { name: n.source }];
  yield ["calendar.define", { name: n.calendar, instants: [at, later], time: n.time }];
  yield ["calendar.clone", { name: n.calendar, as: n.days }];
  yield ["calendar.move", { name: n.days, position: 2 }];
  yield ["segments.define", { name: n.segments, rows: [segment, { [n.part]: 2 }] }];
  yield ["segments.clone", { name: n.segments, as: n.parts }];
  yield ["segments.move", { name: n.parts, segment }];
  yield ["segments.prune", { name: n.parts, segment, confirm }];

  const settings = { defaults: { [n.feature]: 0 }, nullKeys: { [n.key]: -1 }, lookbacks: { [n.source]: "30 days" } };
  const notes = { descriptions: { [n.feature]: "Money spent" }, tags: [n.tag], metadata: { [n.key]: 1 } };
  yield ["process.define", { name: n.process, entity: [n.key], sql, ...settings, ...notes }];
  const second = `${n.domain}.${n.second}`;
  const bySegment = `select ${q.key}, max(${q.amount}) as ${q.label} from "default".${q.view} s
    join "default".${q.segments} p on s.${q.part} = p.${q.part} group by ${q.key}`;
  yield ["process.define", { name: second, entity: [n.key], sql: bySegment, lookbacks: {} }];
  yield ["process.plan", { names: [n.process], at }];
  yield ["process.backfill", { names: [n.process], calendar: n.calendar }];
  yield ["process.run", { names: [second], at, segment }];
  yield ["refresh", { names: [n.process], until: later }];
  yield ["process.calendar", { name: n.process, day: at }];
  yield ["process.confirmed", { name: n.process }];
  yield ["process.audit", { name: n.process, at }];

  for (const asOf of [later, undefined, undefined, undefined]) {
    yield ["feature.get", { features: [n.feature, second], keys: [key, { [n.key]: 99 }], asOf }];
  }
  yield ["feature.get", { features: [`${feature}_LAG_1D as ${n.alias}`], keys: [key], asOf: later }];
  yield ["feature.explain", { feature, key, rows: 5 }];
  yield ["feature.history", { feature, key }];
  yield ["feature.examples", { feature }];
  yield ["feature.profile", { features, compare: [at] }];

  const label = `select ${q.key}, 1 as ${q.label} from ${q.source} group by ${q.key}`;
  const labels = { population: n.process, label, horizon: "1 day", defaults: { [n.label]: 0 }, time: n.time };
  yield ["dataset.spine", { ...labels, at: [at], completeUpTo: "2025-04-01" }];
  yield ["dataset.peek", { spine }];
  yield ["dataset.peek", { spine: `select * from ${q.source}` }];
  yield ["dataset.join", joining];
  yield ["dataset.join", { ...joining, out: "train.parquet" }];
  yield ["dataset.reproduce", { receipt: "train.parquet.receipt.json" }];
  yield ["dataset.join", { ...joining, into: n.table }];
  yield ["dataset.snapshot", { name: n.snapshot, features }];
  yield ["dataset.history", { name: n.history, features }];
  yield ["dataset.rebuild", { name: n.snapshot, at }];
  yield ["dataset.export", { name: n.history, out: "history.csv" }];
  yield ["dataset.check", { names: [n.snapshot, n.table] }];
  yield ["dataset.benchmark", { name: n.snapshot, phases: ["planning"], samples: 1 }];

  yield ["prep.fit", { name: n.pipeline, from: n.table, steps }];
  yield ["prep.sql", { name: n.pipeline, from: n.table }];
  yield ["prep.transform", { name: n.pipeline, from: n.table }];
  yield ["prep.transform", { name: n.pipeline, from: n.process, process: n.applied, entity: [n.key] }];
  yield ["feature.get", { features, keys: [key], prep: n.pipeline }];
  yield ["prep.diagram", { name: n.pipeline }];
  yield ["prep.export", { name: n.pipeline, out: "pipeline.json" }];
  yield ["prep.import", { file: "pipeline.json", name: n.imported }];

  const process = n.process;
  yield ["sql.query", { sql: `select * from ${q.process} order by 1` }];
  yield ["sql.query", { sql: `select ${q.key}, ${q.feature} from ${q.snapshot} order by 1` }];
  yield ["sql.explain", { process }];
  yield ["sql.lineage", { sql }];
  yield ["sql.complexity", { sql }];
  yield ["sql.rewrites", { sql: sameSql }];
  yield ["sql.compare", { process, b: sql.replace("sum(", "max("), effort: "quick" }];
  yield ["sql.try", { process, candidate: sql.replace("sum(", "max(") }];
  yield ["sql.optimize", { process }];
  const { id } = yield ["sql.simplify", { process }];
  yield ["sql.report", { id, out: "report.html" }];
  yield ["process.rewrite", { name: process, version: 1, sql: sql.replace("sum(", "max(") }, "REWRITE_REFUSED"];
  yield ["process.define", { name: process, entity: [n.key], sql: sameSql }];
  yield ["process.revert", { name: process, confirm }];

  const table = { target: n.target, files: "sales.csv", rename: { [n.key]: n.spineKey }, exclude: [n.part] };
  yield ["ingestion.define", { name: n.ingestion, from: ".", tables: [table] }];
  yield ["ingestion.add", { name: n.ingestion, tables: [{ ...table, target: "more" }] }];
  yield ["ingestion.disable", { name: n.ingestion, tables: [n.target] }];
  yield ["ingestion.enable", { name: n.ingestion, tables: [n.target] }];
  yield ["ingestion.run", { name: n.ingestion, tables: [n.target] }];
  yield ["sql.query", { sql: `select * from ${q.target} order by 2` }];
  yield ["ingestion.status", { name: n.ingestion }];
  yield ["ingestion.logs", { name: n.ingestion, table: n.target }];
  yield ["ingestion.stop", { name: n.ingestion, table: n.target }, "JOB_STATE"];

  const header = JSON.stringify({ name: n.process, entity: [n.key], ...settings, ...notes });
  write("definitions/one.sql", `---\n${header}\n---\n${sql}`);
  yield ["apply", { dir: "definitions", confirm }];
  yield ["docs.set", { target: feature, description: "Revenue" }];
  yield ["docs.generate", { names: [n.process], dryRun: true }];
  yield ["docs.export", { out: "catalog.html" }];
  yield ["search", { query: n.feature }];
  yield ["ask", { question: `What is ${n.feature}?`, thread: n.key }];
  yield ["thread.show", { thread: n.key }];
  yield ["lineage.rebuild", { names: [n.process] }];
  yield ["lineage.show", { name: feature }];
  yield ["lineage.impact", { name: `${n.source}.${n.amount}` }];
  yield ["storage.check", { names: [n.process] }];
  yield ["info", {}];
  yield ["log", { name: n.process }];
  const shown = { source: n.source, process, feature, dataset: n.snapshot, prep: n.pipeline, calendar: n.calendar };
  Object.assign(shown, { segments: n.segments, ingestion: n.ingestion, entity: n.key, domain: n.domain });
  for (const [noun, name] of Object.entries(shown)) {
    yield [`${noun}.list`, {}];
    yield [`${noun}.show`, { name }];
  }

  yield ["backup", { out: "backup.duckdb" }];
  yield ["migrate", { to: "other.duckdb", names: [n.source], tables: {}, confirm }];
  yield ["federation.attach", { name: "other", database: "other.duckdb" }];
  yield ["federation.list", {}];
  yield ["federation.detach", { name: "other" }];
  yield ["restore", { from: "backup.duckdb", names: [n.source] }];

  const { runs } = yield ["run.list", { process: second, segment }];
  yield ["run.show", { id: runs?.[0]?.id }];
  yield ["run.undo", { process: second, segment, from: at, to: at }];
  yield ["entity.erase", { entity: n.key, key, confirm }];
  yield ["feature.get", { features, keys: [key, { [n.key]: 2 }] }];
  yield ["feature.remove", { name: `${n.process}.${n.extra}`, cascade: true, confirm }];
  for (const [noun, name] of Object.entries({ dataset: n.table, prep: n.imported, source: n.target })) {
    yield [`${noun}.remove`, { name, cascade: true, confirm }];
    yield [`${noun}.restore`, { name }];
  }
  const removed = { domain: n.domain, segments: n.parts, calendar: n.days, process: n.applied, entity: n.key };
  yield ["ingestion.remove", { name: n.ingestion }];
  for (const [noun, name] of Object.entries(removed)) {
    yield [`${noun}.remove`, { name, cascade: true, purge: true, confirm }];
  }
}

/** Their results hold timings, plans or scores, or generated rows, which names may rightly change. */
const VARYING = /^(sql\.(explain|compare|try|optimize|simplify|report)|dataset\.benchmark|search|ask|thread\.show)$/;

/** What of a result must be the same under any names: its rows, and which names it holds whole. */
function essence(result, n) {
  const roles = (text) => ROLES.filter((role) => n[role] === text);
  const found = new Set();
  JSON.stringify(result, (key, value) => {
    for (const role of [key, value].flatMap(roles)) found.add(role);
    return value;
  });
  const inRoles = (row) => Object.entries(row).map(([name, value]) => [roles(name).at(-1) ?? "other", value]);
  const rows = Array.isArray(result.rows) ? result.rows.map((row) => JSON.stringify(inRoles(row))) : [];
  return { found, rows: rows.toSorted().join() };
}

async function live(n) {
  const made = await newStore();
  const { store, folder } = made;
  await (await openStore({ path: join(folder, "other.duckdb"), create: true })).close();
  const [steps, calls] = [[], callsWith(n, made)];
  for (let next = calls.next(); !next.done; next = calls.next(steps.at(-1).result)) {
    const [name, input, refusal] = next.value;
    const step = { name, result: {}, fault: refusal && "was not refused" };
    try {
      step.result = await store.invoke(name, input, { cwd: folder });
      operations.find((operation) => operation.name === name).present(step.result);
    } catch (error) {
      step.fault = error.code === refusal ? undefined : `${error.code}: ${error.message}`;
    }
    steps.push(step);
  }
  return steps;
}

let punctuated;
const faultsIn = (steps) => steps.filter(({ fault }) => fault).map(({ name, fault }) => `${name} ${fault}`);

test("every operation takes long names with quotes, spaces and Unicode", async () => {
  const steps = await (punctuated ??= live(PUNCTUATED));
  const wanted = operations.filter(({ name, terminalOnly }) => !terminalOnly && !NAMELESS.test(name));
  expect(wanted.map(({ name }) => name).filter((name) => !steps.some((step) => step.name === name))).toEqual([]);
  expect(faultsIn(steps)).toEqual([]);
  const { key, spineKey, time, feature, label } = PUNCTUATED;
  const rowsOf = (name) => steps.find((step) => step.name === name).result.rows;
  expect(rowsOf("feature.get")[0]).toEqual({ [key]: 1, [feature]: 7, [label]: 4 });
  expect(rowsOf("dataset.join")[1]).toEqual({ [spineKey]: 2, [time]: expect.any(String), [feature]: 5 });
});

test.for(WORDED)("every operation answers alike where names are keywords, and the key is $key", async (names) => {
  const usualSteps = await (punctuated ??= live(PUNCTUATED));
  const steps = await live(names);
  const differences = steps.flatMap(({ name, result, fault }, index) => {
    if (fault || usualSteps[index].fault || VARYING.test(name)) return [];
    const [ours, usual] = [essence(result, names), essence(usualSteps[index].result, PUNCTUATED)];
    return [
      ...[...usual.found].filter((role) => !ours.found.has(role)).map((role) => ({ name, lacks: role })),
      ...(ours.rows === usual.rows ? [] : [{ name, rows: ours.rows, usual: usual.rows }]),
    ];
  });
  expect([...faultsIn(steps), ...differences]).toEqual([]);
});

test.skipIf(engine === "duckdb")("a name that the server would cut is refused, and nothing is left", async () => {
  const { store, load } = await newStore();
  const long = "n".repeat(200);
  if (engine === "trino") {
    // A column's name has no limit there, but a table's cannot have every character.
    for (const name of ["a$b", "a😀"])
      await refused(store.source.load({ name, rows: [{ a: 1 }] }), "INVALID_INPUT", name);
    await refused(
      store.calendar.define({ name: "中".repeat(100), instants: ["2025-03-01"] }),
      "INVALID_INPUT",
      "metastore",
    );
  } else await refused(load("sales", `${long}\n1\n`), "LIMIT_EXCEEDED", long.slice(0, 40));
  await refused(store.source.load({ name: long, rows: [{ a: 1 }] }), "LIMIT_EXCEEDED", long.slice(0, 40));
  expect((await store.source.list({})).sources).toEqual([]);
});

test("a name that reads as a path is refused with the way to give it", async () => {
  const { store } = await newStore();
  await store.source.load({ name: "in/out", rows: [{ a: 1 }] });
  const spine = 'select * from "in/out"';
  await refused(store.dataset.peek({ spine: "in/out" }), "FILE_NOT_FOUND", spine);
  expect((await store.dataset.peek({ spine })).rows).toEqual([{ a: 1 }]);
});
