import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { startAlmanac } from "../support/cli.ts";
import { csv, factStore, mar } from "../support/facts.ts";
import { newStore, refused } from "../support/store.ts";

/**
 * Runs the binary through a relay, and kills it with SIGKILL once the first statement that matches has finished.
 *
 * @param slowed - Changes that statement. The kill then comes while it runs.
 * @returns The statement's id.
 */
async function killedAt({ path }, args, statement, slowed?) {
  const coordinator = new URL(path).host;
  let [fatal, program] = [undefined, undefined];
  const relay = createServer(async (request, response) => {
    const sent = await text(request);
    const isIt = fatal === undefined && statement.test(sent);
    const headers = Object.entries(request.headers).filter(([name]) => name.startsWith("x-trino"));
    const body = isIt && slowed ? slowed(sent) : sent || undefined;
    const answer = await fetch(`http://${coordinator}${request.url}`, { method: request.method, headers, body });
    const reply = await answer.text();
    const { id, nextUri, stats } = JSON.parse(reply || "{}");
    if (isIt) fatal = id;
    if (id && id === fatal && (slowed ? stats.state === "RUNNING" : !nextUri)) program.child.kill("SIGKILL");
    else response.writeHead(answer.status).end(reply);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => relay.close().closeAllConnections());
  await once(relay, "listening");
  program = startAlmanac([...args, "--store", path.replace(coordinator, `127.0.0.1:${relay.address().port}`)]);
  const { signal, stderr } = await program.done;
  expect({ signal, stderr: signal ? "" : stderr }).toEqual({ signal: "SIGKILL", stderr: "" });
  return fatal;
}

async function expectNothingLeft({ cluster }) {
  expect(await cluster.inPostgres(`select task from ${cluster.schema}__iceberg_catalog.journal`)).toEqual([]);
  for (const schema of ["", "_catalog", "_catalog_staging"])
    expect(await cluster.query(`show tables from ${cluster.schema}${schema} like 'almanac_scratch%'`)).toEqual([]);
}

test("a run that is killed lands not at all, and its query does not land behind the next writer", async () => {
  const context = await factStore(
    [
      ["a", 1, mar(1)],
      ["b", 1, mar(1)],
      ["a", 2, mar(2)],
      ["c", 3, mar(2)],
    ],
    { run: false },
  );
  const { store, runAt, rows, outside, cluster } = context;
  await runAt(mar(1));
  await store.dataset.snapshot({ name: "later", features: ["v"], at: mar(3) });
  const expectValues = async (...values) => {
    const expected = values.map(([k, v]) => ({ k, v }));
    expect(await rows("select k, v from p order by k", { at: mar(3) })).toEqual(expected);
    expect(await outside("select k, v from later order by k")).toEqual(expected);
  };
  const run = ["process", "run", "p", "--at", mar(2)];

  for (const statement of [/^merge into/, /^insert into/]) {
    await killedAt(context, run, statement);
    await expectValues(["a", 1], ["b", 1]);
  }

  await cluster.inPostgres(`create view ${cluster.schema}__iceberg_catalog.slow as select 1 as one from pg_sleep(120)`);
  const waits = ` and c.has = (select max(one) from postgresql.${cluster.schema}__iceberg_catalog.slow)`;
  const orphan = await killedAt(context, run, /^insert into/, (insert) => insert + waits);
  const stateOfOrphan = () => outside(`select state from system.runtime.queries where query_id = '${orphan}'`);
  expect(await stateOfOrphan()).toEqual([{ state: "RUNNING" }]);
  await store.docs.set({ target: "p.v", description: "Any write clears up first." });
  expect(await stateOfOrphan()).toEqual([{ state: "FAILED" }]);
  await cluster.inPostgres(`select pg_cancel_backend(pid) from pg_stat_activity
    where wait_event = 'PgSleep' and query like '%${cluster.schema}%'`);

  expect(await runAt(mar(2))).toMatchObject({ status: "succeeded", appeared: 1, changed: 1, vanished: 1 });
  await expectValues(["a", 2], ["c", 3]);
  expect(await outside("select count(*) as n from almanac_catalog.values_2")).toEqual([{ n: 4 }]);
  await expectNothingLeft(context);
});

test("a load that is killed is whole or absent to readers at once, and to other tools after the next write", async () => {
  const context = await newStore();
  const { store, load, write, rows, outside } = context;
  await load("sales", csv("Id", [[1]]));
  const loading = (id, ifExists) => {
    const file = write(`${id}.csv`, csv("Id", [[id]]));
    return ["source", "load", "sales", file, "--if-exists", ifExists];
  };
  const expectOnly = async (id) => {
    expect(await rows("select * from sales")).toEqual([{ Id: id }]);
    await store.docs.set({ target: "sales", description: `Holds ${id}, as of ${performance.now()}.` });
    expect(await outside("select * from sales")).toEqual([{ id }]);
    expect(await outside("select count(*) as n from almanac_catalog.source_rows")).toEqual([{ n: 1 }]);
  };

  // Before the commit: with the rows in place, then with the new table made.
  await killedAt(context, loading(2, "append"), /^insert into .*"sales"/);
  await expectOnly(1);
  await killedAt(context, loading(3, "replace"), /^insert into .*"source_rows"/);
  await expectOnly(1);
  // After it: with the old table gone, then with the new one moved and the journal not yet told.
  await killedAt(context, loading(4, "replace"), /^drop table .*"sales"/);
  await expectOnly(4);
  await killedAt(context, loading(5, "replace"), /^alter table .*"sales"/);
  await expectOnly(5);
  await expectNothingLeft(context);
});

test("a write that fails half-way is taken back by its own session", async () => {
  const context = await newStore();
  const { store, load, outside, cluster } = context;
  await load("sales", csv("k,v", [["a", 1]]));
  // Recording the step is the last thing that a load does.
  const steps = `${cluster.schema}__iceberg_catalog.steps`;
  await cluster.inPostgres(`alter table ${steps} add constraint closed check (step < 0) not valid`);
  await refused(load("sales", csv("k,v", [["a", 2]]), { ifExists: "merge", keys: ["k"] }), "QUERY_FAILED", "closed");
  await refused(load("sales", csv("k,v", [["b", 0.5]]), { ifExists: "append" }), "QUERY_FAILED", "closed");
  expect(await outside("select k, v, typeof(v) as type from sales")).toEqual([{ k: "a", v: 1, type: "bigint" }]);
  await expectNothingLeft(context);

  await cluster.inPostgres(`alter table ${steps} drop constraint closed`);
  await store.source.load({
    name: "sales",
    files: [context.write("m.csv", "k,v\na,2\n")],
    ifExists: "merge",
    keys: ["k"],
  });
  expect(await outside("select * from sales")).toEqual([{ k: "a", v: 2 }]);
});
