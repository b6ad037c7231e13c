import { groupBy } from "../../kernel/collections.ts";
import { DAY, formatDay, formatInstant, type Instant, parseInstant, SECOND } from "../../kernel/time.ts";
import { seededRandom } from "./random.ts";

const SEED = 1;
const CUSTOMERS = 300;
const OPENING = parseInstant("2025-01-06");
const DAYS_OPEN = 175;
/** Labels start once there is a month to look back on, and end while there is still one to look forward to. */
const MARGIN_DAYS = 35;
const LABELS_PER_CUSTOMER = 4;

interface Order {
  readonly customer: number;
  readonly at: Instant;
  readonly amount: number;
  readonly status: "paid" | "declined";
}

export interface Shop {
  /** CSV text by path: a file of orders for each month, and the labels. */
  readonly files: ReadonlyMap<string, string>;
  /** The first and last days that are worth a run. */
  readonly from: string;
  readonly to: string;
}

export const ORDERS_FOLDER = "orders";
export const LABELS_FILE = "labels.csv";

const dayAt = (days: number): Instant => OPENING + BigInt(Math.floor(days * 86_400)) * SECOND;
const csv = (header: string, rows: readonly (readonly unknown[])[]): string =>
  `${[header, ...rows.map((row) => row.join(","))].join("\n")}\n`;

/** Each customer has a pace and a basket size, and some leave for good: so the past does say something of the future. */
function ordersOf(customer: number, random: () => number): Order[] {
  const [daysBetween, basket] = [4 + random() * 30, 15 + random() * 80];
  const lastDay = Math.min(DAYS_OPEN, MARGIN_DAYS + random() * 2 * DAYS_OPEN);
  const orders: Order[] = [];
  for (let day = random() * MARGIN_DAYS; day < lastDay; day += random() * 2 * daysBetween) {
    const status = random() < 0.05 ? "declined" : "paid";
    orders.push({ customer, at: dayAt(day), amount: basket * (0.5 + random()), status });
  }
  return orders;
}

/** The same small shop every time. */
export function generateShop(): Shop {
  const random = seededRandom(SEED);
  const histories = Array.from({ length: CUSTOMERS }, (_, index) => ordersOf(index + 1, random));
  const labels = histories.flatMap((orders, index) =>
    Array.from({ length: LABELS_PER_CUSTOMER }, () => {
      const ts = dayAt(MARGIN_DAYS + random() * (DAYS_OPEN - 2 * MARGIN_DAYS));
      const again = orders.some(({ at, status }) => status === "paid" && at >= ts && at < ts + 30n * DAY);
      return { customer: index + 1, ts, again };
    }),
  );
  const orderRows = histories
    .flat()
    .toSorted((a, b) => Number(a.at - b.at))
    .map(({ customer, at, amount, status }, index) => ({
      month: formatDay(at).slice(0, 7),
      cells: [index + 1, customer, formatInstant(at), amount.toFixed(2), status],
    }));
  const labelRows = labels
    .toSorted((a, b) => Number(a.ts - b.ts))
    .map(({ customer, ts, again }) => [customer, formatInstant(ts), again]);

  const files = new Map([[LABELS_FILE, csv("customer_id,ts,ordered_again", labelRows)]]);
  for (const [month, orders] of groupBy(orderRows, (row) => row.month)) {
    const rows = orders.map(({ cells }) => cells);
    files.set(`${ORDERS_FOLDER}/${month}.csv`, csv("order_id,customer_id,ordered_at,amount,status", rows));
  }
  return { files, from: formatDay(dayAt(MARGIN_DAYS)), to: formatDay(dayAt(DAYS_OPEN)) };
}
