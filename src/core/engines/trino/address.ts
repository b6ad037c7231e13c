import { AlmanacError } from "../../../kernel/errors.ts";
import { type Settings, settingsTable } from "../../../kernel/settings-table.ts";
import { type Address, addressOf } from "../postgres/address.ts";
import { refuseLongName } from "../postgres/names.ts";
import type { ClusterAddress } from "./driver/address.ts";
import { type Places, postgresHomeOf } from "./names.ts";

/** No double underscore and no such ending, so that two stores can never claim one schema. */
const SCHEMA = /^(?!.*_catalog(_staging)?$)(?=.{1,30}$)[a-z][a-z0-9]*(_[a-z0-9]+)*$/;

export function placesOf({ catalog, schema = "default" }: ClusterAddress, connector: string): Places {
  return { catalog, schema, connector: connector.toLowerCase() };
}

/** Where a store's bookkeeping is, or why there can be no store. A cluster's tables can be read without one. */
export function booksAddressOf(
  cluster: ClusterAddress,
  { trinoPostgres, trinoConnector }: Pick<Settings, "trinoPostgres" | "trinoConnector">,
): Address | AlmanacError {
  if (!SCHEMA.test(cluster.schema ?? "")) {
    return new AlmanacError(
      "INVALID_SETTING",
      `A Trino store's URL must end with its catalog and schema, such as /iceberg/features. The schema is up to 30 letters, digits and single underscores, and cannot end with "_catalog" or "_catalog_staging".`,
    );
  }
  if (!/^postgres(ql)?:\/\//i.test(trinoPostgres ?? "")) {
    return new AlmanacError(
      "INVALID_SETTING",
      "A Trino store keeps its catalog in PostgreSQL. Set ALMANAC_TRINO_POSTGRES to that database's URL, as postgres://user:password@host:5432/database.",
    );
  }
  const schema = postgresHomeOf(placesOf(cluster, trinoConnector));
  refuseLongName(`${schema}_catalog`);
  return { ...addressOf({ store: trinoPostgres ?? "", schema: settingsTable.schema.default }), schema };
}
