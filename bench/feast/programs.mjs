import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const VENV = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "almanac-bench", "feast");
export const [PYTHON, FEAST] = ["python", "feast"].map((name) => join(VENV, "bin", name));
const REDIS = process.env.ALMANAC_TEST_REDIS ?? "redis-server";
const START_MS = 120_000;

// Extra certificates slow every start of Node. Feast reports no usage today; releases that did obey FEAST_USAGE.
const { NODE_EXTRA_CA_CERTS: _certificates, ...inherited } = process.env;
export const env = { ...inherited, FEAST_USAGE: "False" };

/** Installs Feast's current release, which is under the Apache 2.0 licence, and gives its version. */
export function installFeast() {
  if (!existsSync(PYTHON)) execFileSync("python3", ["-m", "venv", VENV]);
  // Its server does not run on protobuf 7.
  const install = [
    "install",
    "--quiet",
    "--disable-pip-version-check",
    "--upgrade",
    "feast[duckdb,redis]",
    "protobuf<7",
  ];
  execFileSync(PYTHON, ["-m", "pip", ...install], { stdio: ["ignore", "ignore", "inherit"] });
  const version = "from importlib.metadata import version; print(version('feast'))";
  return execFileSync(PYTHON, ["-c", version], { encoding: "utf8" }).trim();
}

/** Makes the folder of a Feast project. */
export function feastRepo(folder, onlineStore) {
  mkdirSync(folder);
  const config = {
    project: "w",
    provider: "local",
    registry: "registry.db",
    offline_store: { type: "duckdb" },
    online_store: onlineStore,
    entity_key_serialization_version: 3,
  };
  writeFileSync(join(folder, "feature_store.yaml"), JSON.stringify(config));
  return folder;
}

/** Starts programs, and stops those that are left. */
export class Programs {
  #running = new Set();

  #start(program, args) {
    const child = spawn(program, args, { env });
    const exited = once(child, "close");
    let log = "";
    child.stderr.on("data", (chunk) => (log = (log + chunk).slice(-4000)));
    const stop = async () => {
      this.#running.delete(stop);
      child.kill();
      await exited;
    };
    this.#running.add(stop);
    const failure = () => new Error(`${program} ${args.join(" ")} has stopped:\n${log}`);
    return { child, exited, stop, failure };
  }

  /** One side of the comparison: a program that times each job that it is sent. */
  side(program, args) {
    const { child, exited, stop, failure } = this.#start(program, args);
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    const ask = async (job, input) => {
      child.stdin.write(`${JSON.stringify([job, input])}\n`);
      const { done, value } = await lines.next();
      if (!done) return JSON.parse(value);
      await exited;
      throw failure();
    };
    return { ask, stop, peakMB: () => peakMB(child.pid) };
  }

  /** Waits until a server prints what `ready` matches, and gives that match. */
  async server(program, args, ready) {
    const { child, exited, stop, failure } = this.#start(program, args);
    const timer = setTimeout(stop, START_MS);
    let printed = "";
    const found = await new Promise((resolve, reject) => {
      for (const stream of [child.stdout, child.stderr]) {
        stream.on("data", (chunk) => {
          const match = ready.exec((printed += chunk));
          if (match) resolve(match[0]);
        });
      }
      exited.then(() => reject(failure()), reject);
    }).finally(() => clearTimeout(timer));
    return { found, stop };
  }

  /** Gives the address of a new Redis that keeps nothing on disk, or `undefined` where Redis is not installed. */
  async redis() {
    if (spawnSync(REDIS, ["--version"]).status !== 0) return undefined;
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address();
    await once(probe.close(), "close");
    await this.server(REDIS, ["--bind", "127.0.0.1", "--port", String(port), "--save", ""], /Ready to accept/);
    return `127.0.0.1:${port}`;
  }

  stop() {
    return Promise.all([...this.#running].map((stop) => stop()));
  }
}

/** Only on Linux. `getrusage` would not do: it counts the memory that the parent had when the program started. */
function peakMB(pid) {
  const status = `/proc/${pid}/status`;
  return existsSync(status) ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync(status, "utf8"))[1]) / 1024 : undefined;
}
