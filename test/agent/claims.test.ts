import { expect, test } from "vitest";
import { groundlessClaims } from "../../src/agent/documenter/claims.ts";

const grounds = {
  names: ["spend.spend_14d", "order_lines", "UnitPrice", "customer_id", "Net Sales"],
  windows: ["sold_at >= $at - interval '14' day", "1 year"],
};

test.for([
  ["Sum of `order_lines.UnitPrice` and `Net Sales` per customer, e.g. for churn models.", []],
  ["spend_14d covers two weeks, a 14-day window, or 12 months; see the customer column of the source table.", []],
  ["One row for each customer in the past year, from the order table.", []],
  ["Sum of `discount` and ListPrice from order_items.", ["discount", "ListPrice", "order_items"]],
  ['Uses the refunds table, orders.total and the column "tax".', ["orders.total", "refunds", "tax"]],
  ["Spend over thirty days, the last month, or 7d.", ["thirty days", "7d", "last month"]],
  [
    "Over a 90\u2011day window, 45\u202Fdays, **60** days or 5 business days.",
    ["90-day", "45 days", "60 days", "5 business days"],
  ],
  [
    "Within a month, over twenty-one days, or quarter-to-date.",
    ["twenty-one days", "within a month", "quarter-to-date"],
  ],
  ["Over a fortnight, which is a 14\u2011day window, from the customer and UnitPrice columns.", []],
  [
    "From the tax, fee and `UnitPrice` columns and the “coupon” field, read from table refunds.",
    ["tax", "fee", "coupon", "refunds"],
  ],
  ["For eCommerce and iPhone customers, by nOrders.", ["nOrders"]],
  ["It links the customer and the table of orders, and reads column values.", []],
])("%s", ([text, claims]) => {
  expect(groundlessClaims(text, grounds)).toEqual(claims);
});
