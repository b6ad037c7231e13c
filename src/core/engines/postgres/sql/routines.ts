import { groupBy } from "../../../../kernel/collections.ts";
import { hasCode } from "../../../../kernel/errors.ts";
import { type Sql, sql } from "../../../sql/fragment.ts";
import { recalled } from "../../../sql/recall.ts";
import { selectRows } from "../../../sql/rows.ts";
import type { Session } from "../../engine.ts";
import { hidesTable, notAllowed, reachesEngineState } from "../../refusals.ts";
import { TRY_CAST } from "../convert.ts";
import { type Call, callsIn } from "./calls.ts";
import { CLOCK_FUNCTIONS } from "./clocks.ts";
import { CATALOG_TYPES, checkSyntax } from "./guard.ts";
import { type Reading, readSelect } from "./read.ts";
import { findReferences } from "./references.ts";

/** What the functions that a query calls are like. */
export interface Routines {
  /** Of the database's own SQL functions, each as a SELECT. */
  readonly bodies: Reading["root"][];
  readonly makeRows: Set<string>;
  readonly aggregate: Set<string>;
  /** Those that `t.name` would call with a whole row. */
  readonly takeRows: Set<string>;
}

/** One function from pg_proc, which a name in the query may stand for. */
interface Routine {
  readonly id: string;
  readonly calledAs: string;
  readonly calledIn: string;
  readonly schema: string;
  readonly name: string;
  readonly volatility: "i" | "s" | "v";
  readonly parallelSafe: boolean;
  readonly fewestArguments: number;
  readonly mostArguments: number;
  readonly takesRow: boolean;
  readonly namesObjects: boolean;
  readonly makesRows: boolean;
  readonly aggregates: boolean;
  readonly inExtension: boolean;
  readonly body: string | null;
  readonly defaults: string | null;
}

/** Not immutable, or named like the system's functions, and yet reading nothing but a clock, a zone, chance or a type. */
const HARMLESS = new Set([
  ...CLOCK_FUNCTIONS,
  "age",
  "array_sample",
  "array_shuffle",
  "gen_random_uuid",
  "pg_input_is_valid",
  "pg_typeof",
  "random",
  "random_normal",
  "timezone",
  "uuidv4",
]);

/** Refuses any call that could write, or read more than its arguments. Overloads stand or fall together. */
export async function checkRoutines(db: Session, root: unknown): Promise<Routines> {
  const routines: Routines = { bodies: [], makeRows: new Set(), aggregate: new Set(), takeRows: new Set() };
  const seen = new Set<string>();
  const trees = [root];
  for (const tree of trees) {
    const calls = callsIn(tree);
    const names = [...new Set(calls.map(({ name, isOperator = false }) => `${isOperator} ${name}`))].toSorted();
    const byName = groupBy(
      await recalled(db, ["routines", ...names], () => lookUp(db, calls)),
      ({ calledAs }) => calledAs,
    );
    for (const call of calls) {
      const candidates = (byName.get(call.name) ?? []).filter((routine) => mayMean(call, routine));
      checkBuiltIn(candidates.filter(({ schema }) => schema === "pg_catalog"));
      for (const routine of candidates) {
        if (routine.makesRows) routines.makeRows.add(call.name);
        if (routine.aggregates) routines.aggregate.add(call.name);
        if (call.dotted && routine.takesRow) routines.takeRows.add(call.name);
        if (seen.has(routine.id) || isTrusted(db, routine)) continue;
        seen.add(routine.id);
        const bodies = await bodiesOf(routine);
        trees.push(...bodies);
        routines.bodies.push(...bodies);
      }
    }
  }
  return routines;
}

function mayMean({ schema, dotted, onRow }: Call, routine: Routine): boolean {
  const inReach = schema === undefined ? ["pg_catalog", "public"] : [schema];
  const takesOne = routine.fewestArguments <= 1 && routine.mostArguments >= 1;
  return inReach.includes(routine.calledIn) && (!dotted || (takesOne && (!onRow || routine.takesRow)));
}

/**
 * An immutable function sees only its arguments. A stable one may also read settings such as the zone, which is
 * harmless, or the catalog and tables, which shows: it then takes no argument, names an object, or cannot run in a
 * parallel worker. Only current_setting shows nothing. A volatile one may do anything.
 */
function checkBuiltIn(overloads: readonly Routine[]): void {
  const [{ name } = { name: "" }] = overloads;
  if (HARMLESS.has(name)) return;
  const impure = overloads.filter(({ volatility }) => volatility !== "i");
  const reaches =
    impure.some(({ volatility, parallelSafe, namesObjects }) => volatility === "v" || !parallelSafe || namesObjects) ||
    (impure.length > 0 && impure.every(({ mostArguments }) => mostArguments === 0));
  if (reaches || /^(pg_|current_setting$)/.test(name)) throw reachesEngineState(`${name}()`);
}

/** PostgreSQL does not hold a function to its declared volatility, so only an extension's word is taken for it. */
function isTrusted({ dialect }: Session, { schema, name, inExtension, volatility }: Routine): boolean {
  const ours = schema === dialect.catalogSchema && name === TRY_CAST;
  return ours || schema === "pg_catalog" || (inExtension && volatility === "i");
}

/** Another function passes if its body is one SELECT that would pass here too, and that reads no table. */
async function bodiesOf({ name, body, defaults }: Routine): Promise<Reading["root"][]> {
  const opaque = notAllowed(
    `The function ${name}() could read tables, files or the network unseen, so it is not allowed. Write its logic in the query, or as a LANGUAGE SQL function of one SELECT with no SET clause.`,
  );
  if (body === null) throw opaque;
  const select = body.replace(/^RETURN /, "select ").replace(/^BEGIN ATOMIC(.*)END$/s, "$1");
  const roots: Reading["root"][] = [];
  for (const text of defaults === null ? [select] : [select, `select ${defaults}`]) {
    const reading = await readSelect(text).catch((error: unknown) => {
      throw hasCode(error, "INVALID_SQL", "SQL_NOT_ALLOWED") ? opaque : error;
    });
    checkSyntax(reading.root);
    if (findReferences(reading).tables.length > 0) throw hidesTable(`function ${name}()`);
    roots.push(reading.root);
  }
  return roots;
}

async function lookUp(db: Session, calls: readonly Call[]): Promise<Routine[]> {
  if (calls.length === 0) return [];
  const names = (operators: boolean): Sql => {
    const wanted = calls.filter(({ isOperator = false }) => isOperator === operators).map(({ name }) => name);
    return sql`cast(array[${[...new Set(wanted)]}] as name[])`;
  };
  const system = sql`'pg_catalog'::regnamespace`;
  // The database's own aggregates are judged by their parts. Its `=` on a type of its own is part of that type.
  return selectRows<Routine>(
    db,
    sql`with called (name, place, id) as (
        select proname, pronamespace, p.oid from pg_proc p where proname = any (${names(false)})
        union all
        select oprname, oprnamespace, oprcode from pg_operator o
        where oprname = any (${names(true)}) and oprnamespace <> ${system}
          and (not exists (select from pg_operator b where b.oprname = o.oprname and b.oprnamespace = ${system})
            or not exists (select from pg_type where oid in (oprleft, oprright) and typnamespace <> ${system})))
      select p.oid as id, called.name as "calledAs", (select nspname from pg_namespace where oid = place) as "calledIn",
        (select nspname from pg_namespace where oid = p.pronamespace) as "schema", p.proname as "name",
        p.provolatile as volatility, p.proparallel = 's' as "parallelSafe", p.proretset as "makesRows",
        head.pronargs - head.pronargdefaults as "fewestArguments", head.pronargs as "mostArguments",
        head.prokind = 'a' as aggregates,
        exists (select from pg_type where oid = head.proargtypes[0] and (typtype in ('c', 'd') or typname in
          ('record', 'any', 'anyelement', 'anynonarray', 'anycompatible', 'anycompatiblenonarray'))) as "takesRow",
        exists (select from pg_type where oid = any (cast(p.proargtypes as oid[]) || p.prorettype)
          and (typname ~ ${CATALOG_TYPES} or typname ~ '^(oid|oidvector|xid|xid8|cstring)$')) as "namesObjects",
        exists (select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e') as "inExtension",
        case when p.pronamespace <> ${system} and p.proconfig is null
            and p.prolang = (select oid from pg_language where lanname = 'sql')
          then coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) end as body,
        case when p.pronamespace <> ${system} then pg_get_expr(p.proargdefaults, 0) end as defaults
      from called join pg_proc head on head.oid = called.id
        left join pg_aggregate a on a.aggfnoid = called.id and place <> ${system}
        join pg_proc p on p.oid = any (case when a.aggfnoid is null then array[called.id] else
          cast(array[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn] as oid[]) end)
      order by "schema", "name", cast(p.proargtypes as text)`,
  );
}
