import { AT } from "./shop.ts";

export const DATABASES = 100_000;
const FIRST_LOOK = 1_000;
const MOST_ROWS = 12;

const around = (values, gap) => values.flatMap((value) => [value - gap, value, value + gap].map((n) => n.toFixed(2)));
const before = (seconds) => new Date(Date.parse(`${AT}Z`) - seconds * 1000).toISOString().slice(0, 19);
const DAY = 86_400;
const ids = [1, 2, 3, 4, 5];
const times = [0, 1, 2, 3, 5, 7, 8, 14, 15, 30, 31, 32, 60, 90, 91].flatMap((days) =>
  [0, 1, 1800, 1860, 3600, DAY / 2].map((seconds) => before(days * DAY + seconds)),
);
const dates = [-1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 31, 32, 33, 59, 60, 61, 89, 90, 91].map((days) =>
  before(days * DAY).slice(0, 10),
);
const prices = [0, 1, 4, 5, 6, 9.98, 9.99, 10, 11, 15];

/** What each column may hold: the queries' constants and their neighbours, with near values side by side. */
const VALUES = {
  customer_id: ids,
  referred_by: ids,
  product_id: ids,
  order_id: ids,
  line_no: ids,
  name: ["", "Al", "Ann", " Bo ", "Anna", "Annabel"],
  email: ["a@example.com", "b@example.com", "c@EXAMPLE.com", "d@example.org", "e@example.com", ""],
  country: ["", "DE", "FR", "GB", "US"],
  tier: ["amber", "basic", "gold", "silver"],
  active: [true, false],
  sku: ["A-1", "A-2", "a-3", "B-1", "A-4", "A"],
  category: ["", "books", "toys", "wine"],
  status: ["abandoned", "cancelled", "paid", "returned", "shipped"],
  channel: ["agent", "app", "store", "web", "wholesale"],
  coupon: ["", "AUTUMN", "spring", "SPRING", "STAFF", "VIP", "VIP10", "winter"],
  page: ["/", "/admin", "/ADMIN", "/checkout", "/pricing", "/product/1", "/product/2", "/PRODUCT", "/search"],
  device: ["", "laptop", "phone", "tablet"],
  seconds: [-1, 0, 4, 5, 6, 59, 60, 61],
  quantity: [-6, -1, 0, 1, 2, 6, 7, 11, 12, 13],
  total: [-50, 50, ...around([0, 10, 100, 250.5, 500, 1000], 0.01)],
  discount: [-10, 0, 2, 10, 20, 100],
  credit_limit: around([0, 500, 2500], 0.01),
  balance: [-200, ...around([-100, 0], 0.01), 50, 100, 200],
  price: prices,
  unit_price: prices,
  signed_up: dates,
  withdrawn_on: dates,
  booked_on: dates,
  ordered_at: times,
  shipped_at: times,
  visited_at: times,
};

/** A whole number below `limit` that the other arguments decide. */
const draw = (limit, ...from) => `cast(hash(concat_ws('/', ${from.join()})) % (${limit})::ubigint as integer)`;

/** Each database draws a column from a short or long stretch of its values, so that ties and matches are common. */
function cellSql({ table, name, type, nullable }) {
  const values = VALUES[name];
  const salt = `'${table}.${name}'`;
  const isId = values === ids;
  const ownKey =
    isId && ["customers.customer_id", "products.product_id", "orders.order_id"].includes(`${table}.${name}`);
  if (ownKey) return `n + ${draw(4, "db", salt)} // 3`;
  const width = `[1, 2, 3, 8, ${values.length}, ${values.length}][1 + ${draw(6, "db", salt, 1)}]`;
  const first = isId ? 0 : draw(values.length, "db", salt, 2);
  const value = `[${values.map((each) => `'${each}'`)}]::${type}[]`;
  const picked = `(${value})[1 + (${first} + ${draw(width, "db", "n", salt)}) % ${values.length}]`;
  return nullable ? `if(${draw(6, "db", "n", salt, 3)} < ${draw(4, "db", salt, 4)}, null, ${picked})` : picked;
}

/** A blind random search of the shop's schema. All its databases lie in one set of tables, told apart by `db`. */
export async function newSearch(referee) {
  const { read, columns, tables, bound, visible } = referee;
  const keys = (
    await read(`select table_name, constraint_column_names from duckdb_constraints()
      where constraint_type in ('PRIMARY KEY', 'UNIQUE')`)
  ).getRowsJson();
  await read("create schema drawn");
  for (const table of tables) {
    const cells = columns.filter((column) => column.table === table).map((each) => `${cellSql(each)} as ${each.name}`);
    const unique = keys
      .filter(([owner]) => owner === table)
      .map(([, key]) => `(${key[0]} is null or row_number() over (partition by db, ${key} order by n) = 1)`);
    await read(`create table drawn.${table} as select * exclude (n) from (
        select db, n, ${cells} from range(${DATABASES}) d (db), range(1, ${MOST_ROWS + 1}) r (n)
        where n <= [0, 1, 2, 3, 4, 5, 7, ${MOST_ROWS}][1 + ${draw(8, "db", `'${table}'`)}]
      ) where ${visible(table, AT)} ${unique.length > 0 ? `qualify ${unique.join(" and ")}` : ""} order by db, n`);
  }

  async function differsOnAny(numbers, pair) {
    for (const db of numbers) {
      const database = [];
      for (const table of tablesOf(pair)) {
        const found = await read(`select * exclude (db) from drawn.${table} where db = ${db}`);
        database.push({ name: table, rows: found.getRowObjectsJson() });
      }
      if (await referee.differOn({ tables: database, at: AT }, pair)) return true;
    }
    return false;
  }

  const tablesOf = ({ a }) => tables.filter((table) => new RegExp(`(from|join) ${table}\\b`).test(a));

  /** The databases in a range on which the queries seem to differ, from one correlated statement. */
  async function suspects(pair, from, to) {
    const inOneDatabase = (sql) =>
      bound(sql, AT).replaceAll(
        new RegExp(`(from|join) (${tables.join("|")})\\b`, "g"),
        (_, keyword, table) =>
          `${keyword} (select * exclude (db) from drawn.${table} where db = d.id and db >= ${from} and db < ${to})`,
      );
    const side = (sql, sign) =>
      `select d.id, q as found, ${sign} as sign from range(${from}, ${to}) d (id), lateral (${inOneDatabase(sql)}) q`;
    const found = await read(`select distinct id from (${side(pair.a, 1)} union all ${side(pair.b, -1)})
      group by id, found having sum(sign) <> 0 order by id limit 20`);
    return found.getRows().flat();
  }

  /** Whether the queries differ on some database. Only a plain run on that database alone counts. */
  return async (pair) =>
    (await differsOnAny(await suspects(pair, 0, FIRST_LOOK), pair)) ||
    (await differsOnAny(await suspects(pair, FIRST_LOOK, DATABASES), pair));
}
