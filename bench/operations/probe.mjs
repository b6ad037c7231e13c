// Loaded with `--import` before a program that is measured. It counts DuckDB's statements, and the time spent in DuckDB.
import { writeSync } from "node:fs";

const STATEMENTS = ["prepare", "prepare_extracted_statement", "query"];
/** A statement that is prepared once counts each time that it is run again. */
const RUNS = ["execute_prepared", "execute_prepared_streaming"];
const WORK = [
  ...STATEMENTS,
  ..."open connect execute_prepared execute_prepared_streaming execute_pending extract_statements fetch_chunk".split(
    " ",
  ),
  ..."close_sync disconnect_sync".split(" "),
];

const totals = { statements: 0, engine: 0 };
const hasRun = new WeakSet();
let [busy, since] = [0, 0];

/** Calls that overlap count once. */
function timed(work) {
  if (busy++ === 0) since = performance.now();
  const end = () => {
    if (--busy === 0) totals.engine += performance.now() - since;
  };
  let result;
  try {
    result = work();
    return result instanceof Promise ? result.finally(end) : result;
  } finally {
    if (!(result instanceof Promise)) end();
  }
}

const dlopen = process.dlopen.bind(process);
process.dlopen = (module, file, ...flags) => {
  if (!file.endsWith("duckdb.node")) return dlopen(module, file, ...flags);
  timed(() => dlopen(module, file, ...flags));
  const native = module.exports;
  const wrapped = (name) => {
    if (!WORK.includes(name)) return native[name];
    return (...args) => {
      if (STATEMENTS.includes(name) || (RUNS.includes(name) && hasRun.has(args[0]))) totals.statements++;
      if (RUNS.includes(name)) hasRun.add(args[0]);
      return timed(() => native[name](...args));
    };
  };
  module.exports = Object.fromEntries(Object.getOwnPropertyNames(native).map((name) => [name, wrapped(name)]));
};

function report() {
  const { user, system } = process.cpuUsage();
  return { ...totals, cpu: (user + system) / 1000 };
}

// A server is asked for its totals between calls. A command leaves them on descriptor 3.
if (process.send) process.on("message", (message) => message === "totals" && process.send(report()));
else process.on("exit", () => writeSync(3, JSON.stringify(report())));
