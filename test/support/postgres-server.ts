import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import pg from "pg";

export const PASSWORD = "hush-4711-hush";
export const NO_BINARIES = "needs PostgreSQL: put initdb on PATH, or name its folder in ALMANAC_TEST_POSTGRES";

const DEBIAN = "/usr/lib/postgresql";
const SETTINGS = {
  listen_addresses: "127.0.0.1",
  unix_socket_directories: "",
  max_connections: 200,
  fsync: "off",
  full_page_writes: "off",
  synchronous_commit: "off",
};

/** PostgreSQL refuses to run as root. */
function serverAccount() {
  if (process.getuid?.() !== 0) return {};
  const idOf = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: idOf("-u"), gid: idOf("-g") };
}

/** The folder that holds a server which can be run here, if there is one. */
export function findBinaries() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).toSorted((a, b) => b - a) : [];
  const usual = [...process.env.PATH.split(delimiter), ...versions.map((version) => join(DEBIAN, version, "bin"))];
  const runs = (folder) =>
    spawnSync(join(folder, "initdb"), ["--version"], { ...serverAccount(), cwd: tmpdir() }).status === 0;
  const named = process.env.ALMANAC_TEST_POSTGRES;
  if (named && !runs(named)) throw new Error(`${named}/initdb cannot be run. Under root, "nobody" must be able to.`);
  return named || usual.find((folder) => existsSync(join(folder, "initdb")) && runs(folder));
}

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

export const urlOf = (port, user, database) => `postgres://${user}:${PASSWORD}@127.0.0.1:${port}/${database}`;

/** Runs SQL on a connection of its own, as another tool would, and gives the last statement's rows. */
export async function postgres(url, sql) {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  try {
    return [await client.query(sql)].flat().at(-1).rows;
  } finally {
    await client.end();
  }
}

/** A server of its own on loopback, in a temporary folder, with the superuser `admin` and the ordinary role `shop`. */
export async function startServer(binaries, settings = {}) {
  const account = serverAccount();
  const folder = mkdtempSync(join(tmpdir(), "almanac-postgres-"));
  const data = join(folder, "data");
  if (account.uid !== undefined) chownSync(folder, account.uid, account.gid);
  writeFileSync(join(folder, "password"), PASSWORD);
  const options = { ...account, cwd: folder, env: { ...process.env, LC_ALL: "C" } };
  const layout = ["--username=admin", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"];
  execFileSync(join(binaries, "initdb"), [...layout, data], { ...options, stdio: "pipe" });
  const port = await freePort();
  const flags = Object.entries({ ...SETTINGS, ...settings, port }).map(([name, value]) => `--${name}=${value}`);

  let child;
  const abandon = () => child.kill("SIGQUIT");
  async function start() {
    child = spawn(join(binaries, "postgres"), ["-D", data, ...flags], {
      ...options,
      stdio: ["ignore", "ignore", "pipe"],
    });
    process.once("exit", abandon);
    let log = "";
    await new Promise((resolve, reject) => {
      const listen = (text) => {
        log += text;
        if (!log.includes("ready to accept connections")) return;
        child.stderr.off("data", listen).resume();
        resolve();
      };
      child.stderr.on("data", listen);
      child.once("exit", () => reject(new Error(`PostgreSQL did not start:\n${log}`)));
    });
  }
  /** SIGINT is what `pg_ctl stop -m fast` sends, and SIGQUIT `-m immediate`. */
  async function stop(signal = "SIGINT") {
    process.off("exit", abandon);
    if (child.exitCode === null && child.kill(signal)) await once(child, "exit");
  }
  await start();
  await postgres(urlOf(port, "admin", "postgres"), `create role shop login password '${PASSWORD}'`);
  return {
    port,
    uid: account.uid ?? process.getuid?.(),
    start,
    stop,
    remove: () => stop().then(() => rmSync(folder, { recursive: true, force: true })),
  };
}
