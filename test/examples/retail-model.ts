// The retail example's features, computed from the CSV files with neither DuckDB nor any of Almanac's code.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";

export const DAY = 86_400_000;

const midnightOf = (time) => Math.floor(time / DAY) * DAY;
const distinct = (lines, field) => new Set(lines.map((line) => line[field])).size;
const total = (lines) => lines.reduce((sum, line) => sum + line.amount, 0n);

/** Money is counted in thousandths of a pound, so that no sum is rounded. */
function thousandths(text) {
  const [whole, fraction = ""] = text.split(".");
  return BigInt(whole + fraction.padEnd(3, "0"));
}

function pounds(amount) {
  const digits = String(amount < 0n ? -amount : amount).padStart(4, "0");
  return `${amount < 0n ? "-" : ""}${digits.slice(0, -3)}.${digits.slice(-3)}`;
}

/** Times are milliseconds since 1970. */
export function retailModel(folder) {
  const records = readdirSync(folder)
    .filter((name) => name.endsWith(".csv"))
    .flatMap((name) => parse<Record<string, string>>(readFileSync(join(folder, name)), { columns: true }));
  const linesOf = new Map();
  let [firstRun, lastRun] = [Infinity, -Infinity];
  for (const { InvoiceNo, StockCode, Quantity, InvoiceDate, UnitPrice, CustomerID } of records) {
    const time = Date.parse(`${InvoiceDate.replace(" ", "T")}Z`);
    firstRun = Math.min(firstRun, midnightOf(time) + DAY);
    lastRun = Math.max(lastRun, midnightOf(time) + DAY);
    if (CustomerID === "") continue;
    const customer = Number(CustomerID);
    if (!linesOf.has(customer)) linesOf.set(customer, []);
    const amount = BigInt(Quantity) * thousandths(UnitPrice);
    linesOf.get(customer).push({ time, invoice: InvoiceNo, product: StockCode, amount });
  }

  const within = (customer, from, to) => (linesOf.get(customer) ?? []).filter(({ time }) => time >= from && time < to);
  const isCancelled = ({ invoice }) => invoice.startsWith("C");

  /** What the latest midnight's run says. Defaults hold only for a named customer, and only from the first run on. */
  function featuresAt(customer, time) {
    const run = Math.min(midnightOf(time), lastRun);
    const lines = within(customer, run - 30 * DAY, run);
    const [bought, cancelled] = [lines.filter((line) => !isCancelled(line)), lines.filter(isCancelled)];
    const latest = Math.max(...bought.map((line) => line.time));
    const features = {
      spend_30d: pounds(total(bought)),
      orders_30d: distinct(bought, "invoice"),
      products_30d: distinct(bought, "product"),
      last_order_at: bought.length === 0 ? null : latest,
      refunded_30d: pounds(-total(cancelled)),
      cancellations_30d: distinct(cancelled, "invoice"),
      net_spend_30d: pounds(total(lines)),
    };
    const known = customer !== null && time !== null && time >= firstRun;
    return known ? features : Object.fromEntries(Object.keys(features).map((name) => [name, null]));
  }

  const orderedAgain = (customer, time) => within(customer, time, time + 14 * DAY).some((line) => !isCancelled(line));
  return { lineCount: records.length, linesOf, firstRun, lastRun, featuresAt, orderedAgain };
}
