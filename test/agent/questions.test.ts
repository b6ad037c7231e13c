import { expect, test } from "vitest";
import { fleetStore, shopStore } from "../search/stores.ts";
import { inventedIn } from "./questions.ts";

// Model-labelled: the question, the first thing cited, and words that the answer must have.
const SHOP = [
  ["spend_30d", "spend.spend_30d", "Revenue from the customer"],
  ["WHAT DOES `ORDERS_30D` MEAN???", "spend.orders_30d"],
  ["how is the 30 day spend calculated", "spend.spend_30d", 'sum("Quantity" * "UnitPrice")'],
  ["waht is spned_30d", "spend.spend_30d", 'I take "spned_30d" to mean'],
  ["what is customer id", "CustomerID", "is an entity"],
  ["what's the unit price column", "sales.UnitPrice"],
  ["what is country in customers", "customers.Country"],
  ["explain the refunds score", "refunds.score"],
  ["how is revenue computed", "spend.spend_30d", 'I take "revenue"'],
  ["difference between spend_30d and orders_30d", "spend.spend_30d", "`spend.orders_30d` is a feature"],
  ["what is score", "refunds.score", "Which do you mean"],
  ["what is spend_90d", "spend.spend_30d", 'I do not know "spend_90d"', "Did you mean"],
  ["what is 90 day spend", "spend.spend_30d", "I do not know"],
  ["what is is_vpi", "tiers.is_vip", "Did you mean"],
  ["what does zzz_qqq mean", undefined, "I do not know"],
  ["how is it computed", undefined, "which thing you mean"],
  ["serach featurs revenu", "spend.spend_30d"],
  ["any features about signup?", "customers.signup_date", "I found no features"],
  ["find features about penguins", undefined, "I found no features"],
];

const FLEET = [
  ["how is fuel efficiency computed", "vehicle_usage.fuelEfficiency", "km / burnt", "looking back 7 days"],
  ["fuelefficency", "vehicle_usage.fuelEfficiency"],
  ["7 day distance?", "vehicle_usage.distance7d"],
  ["what is list price", "trips.List Price"],
  ["who uses trips.List Price", "trips.List Price"],
  ["what is vehicle usage", "vehicle_usage", "is a process"],
  ["driverId+vehicleId", "driverId+vehicleId", "is an entity"],
  ["what is startedAt", "trips.startedAt", "the time column"],
  ["where does repair_cost_12m come from", "garage.upkeep.repair_cost_12m", "`garage.repairs.cost`"],
  ["what is vehicleId", "vehicleId", "The name also fits"],
];

test.for([
  ["shop", shopStore, SHOP],
  ["fleet", fleetStore, FLEET],
])("names in the %s are found however they are written, and none is invented", async ([, make, cases]) => {
  const { store } = await make();
  for (const [question, first, ...fragments] of cases) {
    const reply = await store.ask({ question });
    const lacks = fragments.filter((fragment) => !reply.answer.includes(fragment));
    expect
      .soft([question, reply.citations[0]?.name, lacks, await inventedIn(reply, store)])
      .toEqual([question, first, [], []]);
  }
});
