// The least that listing takes: start Node, load DuckDB, open the store and read its definitions.
const duckdb = require("@duckdb/node-bindings");

async function list(path) {
  const config = duckdb.create_config();
  duckdb.set_config(config, "access_mode", "READ_ONLY");
  const connection = await duckdb.connect(await duckdb.open(path, config));
  await duckdb.query(connection, "select spec from almanac_catalog.definitions");
}

void list(process.argv[2]);
