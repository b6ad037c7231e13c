import type { TableName } from "../../core/engines/dialect.ts";
import { Lineage } from "../../core/lineage/graph.ts";
import { findSpot } from "../../core/lineage/spot.ts";
import type { ServingContext } from "../../core/serving/get.ts";
import { ownRelationOf } from "../../core/storage/holdings.ts";
import { isServerUrl } from "../../kernel/settings-table.ts";
import { doubleQuoted } from "../../kernel/text.ts";
import { type AttachedStore, askEach, isUnknownName } from "./attached-store.ts";
import { type Fields, qualify } from "./names.ts";
import { findElsewhere, isAtOwnRun, ownAndAttached, runIn, type SpanningCall } from "./span.ts";

/** Our own store or an attached one, as a lineage call sees it. */
export interface Member {
  /** Empty for our own. */
  readonly name: string;
  within<T>(work: (context: ServingContext) => Promise<T>): Promise<T>;
  /** Makes the call there, for another name. */
  run(changes: Fields): Promise<Fields>;
}

/** The table or view in the database that a node of a graph stands for. */
export interface Table {
  /** Quoted, with its schema: the same from every store in the database. */
  readonly path: string;
  /** Whether this store made it, and does not just read it. */
  readonly made: boolean;
}

function memberOf(store: AttachedStore | undefined, call: SpanningCall): Member {
  const { operation, input, context, rule } = call;
  const within: Member["within"] = (work) => (store ? store.within(context, work) : work(context));
  return {
    name: store?.name ?? "",
    within,
    async run(changes) {
      const result = await within((there) => operation.run({ ...input, ...changes }, there));
      return store ? qualify(result, store.name, rule.names) : result;
    },
  };
}

/** Equal for stores that see the same tables. PostgreSQL keeps its databases apart, and Trino's names start from a catalog. */
function tableSpaceOf({ store: { engine } }: ServingContext): string {
  if (!isServerUrl(engine.location) || !URL.canParse(engine.location)) return engine.location;
  const { protocol, host, pathname } = new URL(engine.location);
  const database = engine.kind === "teradata" ? "" : pathname.split("/")[1];
  return `${protocol}${host}/${database}`;
}

export interface Start {
  readonly result: Fields;
  readonly home: Member;
  /** All the stores in the database of `home`, itself among them. */
  readonly members: readonly Member[];
  readonly warnings: string[];
}

/** The answer of the store that has the name, and the stores that could add to it. */
export async function startOf(call: SpanningCall): Promise<Start> {
  const { operation, input, context, only } = call;
  const { own, stores } = await ownAndAttached(only ? runIn(only, call) : operation.run(input, context), call);
  if (own.status === "rejected" && (only || isAtOwnRun(input))) throw own.reason;
  const { store, result } =
    own.status === "fulfilled"
      ? { store: only?.name ?? "", result: own.value }
      : await findElsewhere(call, stores, own.reason);
  const all = [undefined, ...(isAtOwnRun(input) && !only ? [] : stores)].map((one) => memberOf(one, call));
  const home = all.find(({ name }) => name === store) ?? memberOf(only, call);
  if (isAtOwnRun(input)) return { result, home, members: [home], warnings: [] };
  const { answers, warnings } = await askEach(all, (member) => member.within(async (there) => tableSpaceOf(there)));
  const spaceOf = ({ name }: Member): string | undefined => answers.find((one) => one.store === name)?.result;
  return { result, home, members: all.filter((member) => spaceOf(member) === spaceOf(home)), warnings };
}

/** By name, as the member's results write them, the nodes that are tables or views in the database. */
export function tablesOf(member: Member, names: readonly string[], domain: unknown): Promise<Map<string, Table>> {
  return member.within(({ store }) =>
    store.read({ domain: domain as string | undefined }, async (db, definitions) => {
      const lineage = await Lineage.open(db, definitions);
      const tables = new Map<string, Table>();
      for (const name of names) {
        const written = member.name === "" ? name : name.slice(member.name.length + 1);
        const spot = await findSpot(lineage, written).catch((error: unknown) => {
          if (!isUnknownName(error)) throw error;
        });
        const made = spot?.node.definition && ownRelationOf(db.dialect, spot.node.definition)?.name;
        const table: TableName | undefined = made ?? spot?.node.relation;
        if (table)
          tables.set(name, { path: `${doubleQuoted(table.schema)}.${doubleQuoted(table.name)}`, made: Boolean(made) });
      }
      return tables;
    }),
  );
}
