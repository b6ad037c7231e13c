// A program that uses the built library, one call for each message. It notes each write that leaves it for a database
// or a file, and on request stops at one of them while that write is in flight.
import fs from "node:fs";
import { createRequire, syncBuiltinESMExports } from "node:module";
import { Socket } from "node:net";

const CHANGES =
  /(?:^|[\0;])\s*(insert|update|delete|merge|create(?! (?:or replace )?temp)|drop|alter|copy|commit|checkpoint|analyze)\b/i;
const WORKING_STATE = /\.state\/|working_state/;

let call;

/** Notes a write that has just been sent. The working state is counted apart, since a timer writes it too. */
function sent(verb, target) {
  if (!call) return;
  const kind = WORKING_STATE.test(target) ? "state" : "data";
  const count = call.writes[kind].push(verb.toLowerCase());
  const { at } = call;
  if (at?.kind !== kind || at.index !== count - 1) return;
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, at.afterMs);
  if (at.signal) process.kill(process.pid, at.signal);
  // The test stops the server meanwhile, and then answers.
  fs.writeSync(1, "now");
  fs.readSync(0, Buffer.alloc(1));
}

function sentSql(text) {
  const verb = CHANGES.exec(text)?.[1];
  if (verb) sent(verb, text);
}

function follow(owner, name, note) {
  const original = owner[name];
  owner[name] = function (...args) {
    const result = original.apply(this, args);
    note(args, result, this);
    return result;
  };
}

function followDuckdb() {
  const require = createRequire(import.meta.url);
  const native = require("@duckdb/node-bindings");
  const copy = Object.fromEntries(Object.getOwnPropertyNames(native).map((name) => [name, native[name]]));
  require.cache[require.resolve("@duckdb/node-bindings")].exports = copy;
  const texts = new WeakMap();
  follow(copy, "prepare", ([, text], done) =>
    done.then((prepared) => texts.set(prepared, text)).catch(() => undefined),
  );
  follow(copy, "execute_prepared", ([prepared]) => sentSql(texts.get(prepared) ?? ""));
  follow(copy, "query", ([, text]) => sentSql(text));
}

function followPostgres() {
  const inTransaction = new WeakMap();
  // These two are below the socket's buffer, so the bytes have left.
  const note = (socket, chunks) => {
    if (!socket.remotePort) return;
    for (const chunk of chunks.filter(
      (bytes) => Buffer.isBuffer(bytes) && "PQ".includes(bytes.toString("latin1", 0, 1)),
    )) {
      const text = chunk.toString("utf8", 5);
      if (/^\0?(begin|start)/i.test(text)) inTransaction.set(socket, !/read only/i.test(text));
      if (!/^commit/i.test(text) || inTransaction.get(socket)) sentSql(text);
    }
  };
  follow(Socket.prototype, "_write", ([chunk], _, socket) => note(socket, [chunk]));
  follow(Socket.prototype, "_writev", ([list], _, socket) =>
    note(
      socket,
      list.map(({ chunk }) => chunk),
    ),
  );
}

function followFiles() {
  for (const verb of ["writeFile", "appendFile", "copyFile", "rename", "link"]) {
    follow(fs.promises, verb, ([path]) => sent(verb, String(path)));
    follow(fs, `${verb}Sync`, ([path]) => sent(verb, String(path)));
  }
  syncBuiltinESMExports();
}

followDuckdb();
followPostgres();
followFiles();
const { openStore } = await import(process.argv[2]);

let store;
const actions = {
  async close() {
    await store?.close();
    store = undefined;
  },
  async call({ options, name, input, cwd, at }) {
    store ??= await openStore(options);
    const { writes } = (call = { at, writes: { data: [], state: [] } });
    try {
      if (name === "init") await (await openStore({ ...input, create: true })).close();
      return { writes, result: name === "init" ? {} : await store.invoke(name, input, { cwd }) };
    } finally {
      call = undefined;
    }
  },
};

process.on("message", ({ action, ...message }) =>
  actions[action](message).then(
    (answer) => process.send(answer ?? {}),
    ({ code, message: text }) => process.send({ error: `${code}: ${text}` }),
  ),
);
