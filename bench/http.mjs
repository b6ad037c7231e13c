import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { printRow, race } from "./measure.mjs";
import { startServer } from "./server.mjs";

/** Parses the same body, and answers with the same rows from a Map. */
export const BARE_SERVER = `
  const rows = new Map(JSON.parse(require("node:fs").readFileSync(process.argv[1], "utf8")).map((row) => [row.id, row]));
  const server = require("node:http").createServer((request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk)).on("end", () => {
      const { keys } = JSON.parse(Buffer.concat(chunks).toString());
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ rows: keys.map(({ id }) => rows.get(id)) }));
    });
  });
  server.listen(0, "127.0.0.1", () => console.log(JSON.stringify({ url: "http://127.0.0.1:" + server.address().port })));`;

/** Posts JSON on one kept connection. */
export function connect(url, path) {
  const { hostname, port } = new URL(url);
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  const headers = { "content-type": "application/json" };
  const options = { hostname, port, agent, headers, method: "POST", path };
  // The answer is read but not parsed: the client's share would flatter the ratio.
  const post = (body) =>
    new Promise((resolve, reject) => {
      const sent = request(options, (response) => {
        const chunks = [];
        response.on("data", (chunk) => chunks.push(chunk));
        response.on("end", () => (response.statusCode === 200 ? resolve(chunks) : reject(new Error(chunks.join("")))));
      });
      sent.on("error", reject).end(body);
    });
  return { post, close: () => agent.destroy() };
}

async function start(args) {
  const server = await startServer(args);
  const { post, close } = connect(server.url, "/api/feature.get");
  const stop = () => {
    close();
    server.stop();
  };
  return { post, stop };
}

/** The median look-up of W's current values through `almanac serve`, on one kept connection. */
export async function http({ store, storePath, rowsPath, cli, entities, rounds }) {
  const everyKey = Array.from({ length: entities }, (_, id) => ({ id }));
  writeFileSync(rowsPath, JSON.stringify((await store.feature.get({ features: ["w"], keys: everyKey })).rows));
  const almanac = await start([cli, "serve", "--store", storePath, "--port", "0", "--json"]);
  const bare = await start(["-e", BARE_SERVER, rowsPath]);
  let drawn = 0;
  try {
    for (const count of [1, 100]) {
      let body;
      const draw = () => {
        const keys = Array.from({ length: count }, () => ({ id: (drawn = (drawn + 7919) % entities) }));
        body = JSON.stringify({ features: ["w"], keys });
      };
      const contenders = {
        almanac: { before: draw, run: () => almanac.post(body) },
        bare: { before: draw, run: () => bare.post(body) },
      };
      await race(3000, contenders);
      const rowsFrom = async (server) => JSON.parse(Buffer.concat(await server.post(body))).rows;
      assert.deepEqual(await rowsFrom(almanac), await rowsFrom(bare));
      const times = await race(rounds * 1000, contenders);
      const job = `look-up over HTTP, ${count === 1 ? "1 key" : `${count} keys`}`;
      printRow(job, times.almanac, times.bare, "bare `node:http` and a Map", 2);
    }
  } finally {
    almanac.stop();
    bare.stop();
  }
}
