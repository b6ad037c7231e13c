// There is no Docker here: the Dockerfile's and the compose file's own lines are followed in folders, on loopback.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { openStore } from "../../src/index.ts";
import { needs } from "../cli/support.ts";
import { bareEnvironment, buildImage } from "../support/dockerfile.ts";
import { findBinaries, freePort, NO_BINARIES, startServer, urlOf } from "../support/postgres-server.ts";

const TOKEN = "planted-token-9d41c07be2a85f3617d0";
const PLANTED = { token: TOKEN, modelKey: "planted-model-key-71b3", chromaKey: "planted-chroma-key-40ce" };
const CONFIG = { ALMANAC_HOST: "127.0.0.1", ALMANAC_TOKEN: TOKEN };

const scratch = mkdtempSync(join(tmpdir(), "almanac-test-"));
const at = (...parts) => join(scratch, ...parts);
let store;
let image;

/** Packages as a zip, and unpacks that in an empty folder. */
async function unpacked(name, input) {
  const { out } = await store.deploy.package({ out: at(`${name}.zip`), ...input });
  for (const [path, bytes] of Object.entries(unzipSync(readFileSync(out)))) {
    mkdirSync(join(at(name, path), ".."), { recursive: true });
    writeFileSync(at(name, path), bytes);
  }
  return at(name);
}

beforeAll(async () => {
  mkdirSync(at("laptop/skills/ours"), { recursive: true });
  writeFileSync(
    at("laptop/skills/ours/SKILL.md"),
    "---\nname: ours\ndescription: Our words. Use always.\n---\nRevenue.",
  );
  writeFileSync(at("laptop/skills/ours/.env"), `ALMANAC_TOKEN=${TOKEN}`);
  writeFileSync(at("laptop/sales.csv"), "customer,amount,sold_at\n1,5,2011-01-01\n2,7,2011-01-02\n");
  store = await openStore({ path: at("laptop/shop.duckdb"), create: true, skills: [at("laptop/skills")], ...PLANTED });
  await store.source.load({ name: "sales", files: [at("laptop/sales.csv")], time: "sold_at" });
  const sql = "select customer, sum(amount) as revenue from sales group by 1";
  await store.process.define({ name: "spend", entity: ["customer"], sql });
  await store.process.run({ names: ["spend"], at: "2011-02-01" });
  image = buildImage(await unpacked("docker", { includeStore: true }), at("image"));
}, 600_000);

afterAll(async () => {
  await store?.close();
  rmSync(scratch, { recursive: true, force: true });
});

/** Starts a server on a free port, and waits until the image's health check passes. */
async function start([program, ...args], cwd, variables) {
  const ALMANAC_PORT = String(await freePort());
  const env = { ...bareEnvironment, HOME: at("no-home"), ...variables, ...CONFIG, ALMANAC_PORT };
  const child = spawn(program, args, { cwd, env });
  onTestFinished(() => void child.kill("SIGKILL"));
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
  const exited = once(child, "close");
  await vi.waitUntil(() => log.includes(`127.0.0.1:${ALMANAC_PORT}`) || child.exitCode !== null, { timeout: 120_000 });
  const health = () => spawnSync(image.healthCheck[0], image.healthCheck.slice(1), { env }).status;
  if (health() !== 0) throw new Error(`The health check failed. The log:\n${log}`);
  const url = `http://127.0.0.1:${ALMANAC_PORT}`;
  return {
    url,
    health,
    call: async (name) => {
      const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
      return (await fetch(`${url}/api/${name}`, { method: "POST", headers, body: "{}" })).json();
    },
    async stop() {
      child.kill("SIGTERM");
      expect(await exited).toEqual([0, null]);
      expect(log).not.toContain("planted-");
    },
  };
}

const runImage = (variables = {}) =>
  start([...image.entryPoint, ...image.command], image.cwd, { ...image.env, ...variables });

async function expectSmokePasses(...agents) {
  const { turns } = await store.deploy.smoke({ url: agents.map(({ url }) => url) });
  expect(turns).toMatchObject([0, 1, 2].map((turn) => ({ status: "passed", url: agents[turn % agents.length].url })));
}

async function newPostgres(context) {
  const binaries = findBinaries();
  if (!binaries && !process.env.CI) context.skip(NO_BINARIES);
  const server = await startServer(binaries);
  onTestFinished(server.remove);
  return { binaries, port: server.port };
}

/** The launcher's package, with the packages that the image has installed already. */
async function launcherFolder(name, input) {
  const { out: folder } = await store.deploy.package({ out: at(name), target: "agentops", ...input });
  symlinkSync(join(image.root, "app/almanac/node_modules"), join(folder, "almanac/node_modules"));
  return folder;
}

test("no file of the package holds a planted secret, and its settings no path of this machine", () => {
  const files = readdirSync(at("docker"), { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const holding = (text) =>
    files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(text)).map(({ name }) => name);
  expect(holding("Our words")).toEqual(["SKILL.md"]);
  expect(Object.values(PLANTED).flatMap(holding)).toEqual([]);
  expect(holding(scratch).filter((name) => name !== "almanac.duckdb")).toEqual([]);
  expect(readdirSync(join(image.root, "app/almanac/node_modules"))).not.toContain("teradatasql");
});

test("started as its Dockerfile says, the package passes the smoke test, and stops on SIGTERM", async () => {
  expect(image).toMatchObject({ base: expect.stringMatching(/^node:24\.\d+\.\d+-\w+-slim$/), user: "1000:1000" });
  const agent = await runImage();
  await expectSmokePasses(agent);
  expect(await agent.call("info")).toMatchObject({ access: "read", engine: "duckdb" });
  expect(JSON.stringify(await agent.call("skill.list"))).toContain("Our words");
  await agent.stop();
  expect(agent.health()).toBe(1);
});

test("two replicas on PostgreSQL, set up as the compose file says, take alternate turns", async (context) => {
  const { binaries, port } = await newPostgres(context);
  const password = "planted-it's@5e11";
  const { services } = parse(readFileSync(at("docker/compose.yaml"), "utf8"), { merge: true });
  const dotEnv = { ALMANAC_TOKEN: TOKEN, STORE_PASSWORD: password, POSTGRES_PASSWORD: "unused" };
  for (const name of Object.keys(dotEnv))
    expect(readFileSync(at("docker/.env.example"), "utf8")).toContain(`\n${name}=\n`);
  const environmentOf = ({ environment }) =>
    Object.fromEntries(
      Object.entries<string>(environment).map(([name, value]) => [
        name,
        value
          .replace(/^\$\{(\w+):\?.*/, (_, required) => dotEnv[required])
          .replace("postgres:5432", `127.0.0.1:${port}`),
      ]),
    );
  for (const published of [...services.postgres.ports, ...services.agent.ports])
    expect(published).toMatch(/^127\.0\.0\.1:/);

  const psql = ["--set=ON_ERROR_STOP=1", `--file=${at("docker/postgres.sql")}`, urlOf(port, "admin", "postgres")];
  execFileSync(join(binaries, "psql"), psql, { env: environmentOf(services.postgres) });
  const [node, ...makeStore] = [...image.entryPoint, ...services.store.command];
  const env = { ...bareEnvironment, ...image.env, ...environmentOf(services.store) };
  execFileSync(node, makeStore, { cwd: image.cwd, env });
  vi.stubEnv("ALMANAC_SECRET_PROD", password);
  onTestFinished(() => void vi.unstubAllEnvs());
  await store.migrate({ to: env.ALMANAC_STORE, passwordEnv: "ALMANAC_SECRET_PROD", confirm: true });

  // Each replica has a folder of its own, so only PostgreSQL can carry the conversation.
  const replicas = await Promise.all(
    [1, 2].map(() =>
      start([...image.entryPoint, ...image.command], mkdtempSync(at("replica-")), {
        ...image.env,
        ...environmentOf(services.agent),
      }),
    ),
  );
  expect(await replicas[1].call("info")).toMatchObject({ engine: "postgres" });
  await expectSmokePasses(...replicas);
  for (const replica of replicas) await replica.stop();
});

test("the Python launcher becomes the server, which passes the smoke test", async (context) => {
  needs("python3", context);
  const agent = await start(
    ["python3", join(await launcherFolder("agentops", { includeStore: true }), "app.py")],
    scratch,
    {},
  );
  await expectSmokePasses(agent);
  await agent.stop();
});

test("the launcher maps the platform's database and model, and gives its key to no other endpoint", async (context) => {
  needs("python3", context);
  const { port } = await newPostgres(context);
  const folder = await launcherFolder("main", { launcher: "main.py" });
  const platform = {
    MEMORY_DB_URI: urlOf(port, "admin", "postgres").replace("postgres:", "postgresql+psycopg:"),
    TD_AI_STUDIO_AI_MODELHUB: `http://127.0.0.1:${await freePort()}/`,
    OPENAI_MODEL_NAME: "large",
    OPENAI_API_KEY: "planted-hub-key",
  };
  const agent = await start(["python3", "main.py"], folder, { ...platform, ALMANAC_ACCESS: "read" });
  expect(await agent.call("info")).toMatchObject({ engine: "postgres", features: 0 });
  await agent.stop();

  const script = "import json, main; print(json.dumps(main.from_platform(main.HERE)))";
  const mapped = (own) =>
    JSON.parse(
      execFileSync("python3", ["-c", script], {
        cwd: folder,
        env: { ...bareEnvironment, ...platform, ...own },
        encoding: "utf8",
      }),
    );
  expect(mapped({})).toMatchObject({
    ALMANAC_PORT: "5000",
    ALMANAC_MODEL_URL: `${platform.TD_AI_STUDIO_AI_MODELHUB}v1`,
    ALMANAC_MODEL: "large",
    ALMANAC_MODEL_KEY: "planted-hub-key",
  });
  expect(mapped({ ALMANAC_MODEL_URL: "https://models.example.com/v1" })).not.toHaveProperty("ALMANAC_MODEL_KEY");
});
