import { randomBytes } from "node:crypto";
import { createRequire } from "node:module";
import { expect, inject, onTestFinished } from "vitest";

const require = createRequire(import.meta.url);
const { socket, driver: driverPath = "teradatasql", url: realUrl } = inject("teradata") ?? {};

export const PASSWORD = "hush-4711-hush";

/** False on a real system, where tests that plant faults or read the stand-in's records must skip. */
export const onStandIn = !realUrl;

/** The stand-in, or the real driver. */
export const loadDriver = () => require(driverPath);

/** Asks the stand-in's server itself, outside any session. */
export function control(request) {
  const { Wire } = require("./wire.cjs");
  const wire = new Wire(socket);
  const answer = wire.ask(request);
  wire.close();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

function parametersOf(url) {
  const { hostname, port, username, password, pathname, searchParams } = new URL(url);
  const { views: _, ...options } = Object.fromEntries(searchParams);
  const [user, secret, database] = [username, password, pathname.slice(1)].map(decodeURIComponent);
  return {
    host: hostname,
    ...(port && { [options.sslmode?.toUpperCase() === "DISABLE" ? "dbs_port" : "https_port"]: port }),
    ...(user && { user, password: secret }),
    ...options,
    database,
    tmode: "ANSI",
    teradata_values: "false",
  };
}

/** A connection of another tool's. The stand-in holds it to Teradata's rules, but not to Almanac's own habits. */
async function connect(url) {
  const connection = new (loadDriver().TeradataConnection)();
  await connection.connectAsync({ ...parametersOf(url), ...(onStandIn && { account: "outside" }) });
  await runOn(connection, "set time zone interval '00:00' hour to minute");
  await runOn(connection, "set session character set unicode pass through on");
  return connection;
}

function plain(cell, type) {
  const whole = typeof cell === "bigint" || (type === "DECIMAL" && /^-?\d+\.?$/.test(cell));
  return whole && Number.isSafeInteger(Number(cell)) ? Number(cell) : cell;
}

/** Runs statements one by one, and gives the last one's rows as objects. */
async function runOn(connection, script, values) {
  const statements = script.match(/(?:'[^']*'|"[^"]*"|[^;'"])+/g).filter((text) => text.trim());
  const cursor = connection.cursor();
  try {
    for (const text of statements) await cursor.executeAsync(text, values);
    const names = cursor.description?.map(([name]) => name);
    const named = (row) => row.map((cell, at) => [names[at], plain(cell, cursor.columntypename[at])]);
    return names ? cursor.fetchall().map((row) => Object.fromEntries(named(row))) : [];
  } finally {
    cursor.close();
  }
}

/** Runs Teradata SQL on a connection of its own. `values` are the rows for its `?` markers. */
export async function teradata(url, script, values) {
  const connection = await connect(url);
  try {
    return await runOn(connection, script, values);
  } finally {
    connection.close();
  }
}

/** Runs SQL in a transaction that stays open, with its locks, until the function that this gives is called. */
export async function holding(url, script) {
  const connection = await connect(url);
  connection.autocommit = false;
  await runOn(connection, script);
  return () => connection.close();
}

function standInSystem() {
  const host = `td-${randomBytes(6).toString("hex")}.test`;
  const ask = (action, fields = {}) => control({ do: action, host, ...fields });
  let breachesExpected = false;
  ask("create", { password: PASSWORD });
  onTestFinished(() => {
    const { breaches } = ask("remove");
    // Also those whose error the product caught.
    if (!breachesExpected) expect(breaches, "statements that break a rule of Teradata's").toEqual([]);
  });
  return {
    name: "shop",
    url: `teradata://shop_user:${PASSWORD}@${host}/shop`,
    /**
     * Makes the next `times` requests that match the pattern `on` go wrong. "logon" and "commit" count as requests.
     * `{ error: 2631 }` fails, `{ drop: "before" | "after" }` cuts the line, `{ delay: 30 }` waits for seconds,
     * and `{ reject: 2 }` has FastLoad put rows in its error table. `skip` lets that many matches pass first.
     */
    plant: (fault) => void ask("plant", { fault: { times: 1, skip: 0, ...fault, on: fault.on.source ?? fault.on } }),
    /** Takes back the faults that have not struck yet. */
    heal: () => void ask("heal"),
    /** Cuts every connection, as a restart does. */
    restart: () => void ask("restart"),
    /** `queryLog` is "on", "late", "off" or "denied". Also `version`, the codes of rights that the user `lacks`, `password`, the JWTs that it takes (`tokens`) and the most `volatileTables`. */
    configure: (settings) => void ask("configure", { settings }),
    /** Every request so far but other tools': `{ session, sql, band, logdata }`. */
    requests: () => ask("inspect").requests,
    /** The open sessions: `{ id, parameters, settings, volatile, inTransaction, running, waiting }`. */
    sessions: () => ask("inspect").sessions,
    /** For a test whose own SQL breaks a rule on purpose. */
    expectBreaches() {
      breachesExpected = true;
    },
  };
}

const throwawayName = () => `almanac_test_${randomBytes(6).toString("hex")}`;

async function createDatabase(url, name) {
  await teradata(url, `create database "${name}" from "${parametersOf(url).database}" as perm = 200000000`);
  onTestFinished(() => teradata(url, `delete database "${name}" all; drop database "${name}"`));
}

async function realDatabase() {
  const name = throwawayName();
  await createDatabase(realUrl, name);
  return { name, url: Object.assign(new URL(realUrl), { pathname: `/${name}` }).href, expectBreaches() {} };
}

/** An empty database, gone when the test ends: in a stand-in system of its own, or in the real one. */
export async function newSystem() {
  const system = onStandIn ? standInSystem() : await realDatabase();
  return {
    ...system,
    parameters: parametersOf(system.url),
    query: (script, values) => teradata(system.url, script, values),
    /** Makes one more database in the same system, and gives its name. */
    async addDatabase() {
      const name = throwawayName();
      await createDatabase(realUrl ?? system.url, name);
      return name;
    },
  };
}

const RESPELLINGS = [
  [/\balmanac_catalog\.(\w+)/g, "almanac_$1"],
  [/\bcreate or replace view\b/g, "replace view"],
  [/\b(create table \S+ as) (select\b[^;]*)/g, "$1 ($2) with data no primary index"],
  [/\b(alter table \S+ (?:add|drop)) column\b/g, "$1"],
  [/\balter (view|table) (\S+) rename to\b/g, "rename $1 $2 to"],
  [/ cascade\b/g, ""],
  [/(?<!\bas) text(?=\s*(?:[,);]|$))/g, " varchar(1000) character set unicode"],
];

/** The plain DDL that the conformance suite writes for every engine, as Teradata spells it. */
export const respelled = (sql) => RESPELLINGS.reduce((text, [from, to]) => text.replaceAll(from, to), sql);
