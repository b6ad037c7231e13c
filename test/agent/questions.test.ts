import { expect, test } from "vitest";
import { fleetStore, shopStore } from "../search/stores.ts";

// Model-labelled: the question, its intent, the first thing cited, and words that the answer must have.
const SHOP = [
  ["What is spend_30d?", "definition", "spend.spend_30d", "Revenue from the customer"],
  ["spend_30d", "definition", "spend.spend_30d"],
  ["whats spend.spend_30d", "definition", "spend.spend_30d"],
  ["WHAT DOES `ORDERS_30D` MEAN???", "definition", "spend.orders_30d"],
  ["how is the 30 day spend calculated", "definition", "spend.spend_30d", 'sum("Quantity" * "UnitPrice")'],
  ["how do we compute spend over the last thirty days", "definition", "spend.spend_30d"],
  ["waht is spned_30d", "definition", "spend.spend_30d", 'I take "spned_30d" to mean'],
  ["defintion of retrun rate pls", "definition", "refunds.return_rate"],
  ["Where does spend_30d come from?", "definition", "spend.spend_30d", "reads the source `sales`"],
  ["who uses spend_30d?", "definition", "spend.spend_30d", "used by the dataset `churn_inputs`"],
  ["which datasets use spend_30d", "definition", "spend.spend_30d", "churn_inputs"],
  ["when did spend last run", "definition", "spend", "last computed as of 2025-02-01"],
  ["is return_rate up to date", "definition", "refunds.return_rate", "not been computed"],
  ["who owns refunds", "definition", "refunds"],
  ["can I trust is_vip for a marketing campaign next week", "definition", "tiers.is_vip"],
  ["tell me about the sales table", "definition", "sales", "2 rows"],
  ["describe churn inputs", "definition", "churn_inputs", "snapshot"],
  ["what is customer id", "definition", "CustomerID", "is an entity"],
  ["what's the unit price column", "definition", "sales.UnitPrice"],
  ["what is country in customers", "definition", "customers.Country"],
  ["explain the refunds score", "definition", "refunds.score"],
  ["what does vip mean", "definition", "tiers.is_vip"],
  ["how is revenue computed", "definition", "spend.spend_30d", 'I take "revenue"'],
  ["difference between spend_30d and orders_30d", "definition", "spend.spend_30d", "`spend.orders_30d` is a feature"],
  ["what is score", "definition", "refunds.score", "Which do you mean"],
  ["what is country", "definition", "customers.Country", "Which do you mean"],
  ["what is spend_90d", "definition", "spend.spend_30d", 'I do not know "spend_90d"', "Did you mean"],
  ["what is spend_30h", "definition", "spend.spend_30d", "I do not know"],
  ["what is is_vpi", "definition", "tiers.is_vip", "Did you mean"],
  ["e.g. what is qty", "definition", "sales.Quantity"],
  [
    "build a dataset with orders_30d",
    "dataset",
    "spend.orders_30d",
    "cannot build",
    "--features spend.orders_30d --out",
  ],
  [
    "make me a training set with spend_30d, orders_30d, return_rate and is_vip",
    "dataset",
    "spend.spend_30d",
    "--features spend.spend_30d spend.orders_30d refunds.return_rate tiers.is_vip --out",
  ],
  ["create a dataset from labels.csv with is_vip and zzz_qqq", "dataset", "tiers.is_vip", 'I do not know "zzz_qqq".'],
  ["build a dataset with score", "dataset", "refunds.score", "more than one thing", "--features FEATURES"],
  ["export spend_30d to csv", "dataset", "spend.spend_30d", "almanac dataset join"],
  ["how do I build a training set?", "dataset", undefined, "cannot build", "almanac dataset join"],
  ["how is the dataset churn_inputs built", "definition", "churn_inputs"],
  ["which features use Quantity", "search", expect.any(String), "refunds.return_rate", "spend.spend_30d"],
  ["list everything", "search", expect.any(String), "in all"],
  ["what is 2+2", "none", undefined],
  ["what is 90 day spend", "definition", "spend.spend_30d", "I do not know"],
  ["what is the loyalty score", "definition", "refunds.score", 'I do not know "loyalty score"'],
  ["what is tiers.spend_30d", "definition", expect.any(String), "I do not know"],
  ["what does zzz_qqq mean", "definition", undefined, "I do not know"],
  ["how is it computed", "definition", undefined, "which thing you mean"],
  ["find features about revenue", "search", "spend.spend_30d"],
  ["Which features do we have for returns?", "search", "refunds.return_rate"],
  ["do we have anything on orders", "search", "spend.orders_30d"],
  ["is there a feature that says how valuable an account is", "search", "tiers.is_vip"],
  ["recent revenue", "search", "spend.spend_30d"],
  ["serach featurs revenu", "search", "spend.spend_30d"],
  ["im looking for signup info", "search", "customers.signup_date"],
  ["what features are there", "search", expect.any(String), "tiers.is_vip"],
  ["list the datasets", "search", "churn_inputs"],
  ["what columns does customers have", "search", "customers.CustomerID", "customers.signup_date"],
  ["any features about signup?", "search", "customers.signup_date", "I found no features"],
  ["find features about penguins", "search", undefined, "I found no features"],
  ["what is the capital of France?", "none", undefined, "I can find"],
  ["write me a short poem about sales", "none", undefined],
  ["hello", "none", undefined],
  ["what can you do", "none", undefined, "I can find"],
  ["???", "none", undefined],
];

const FLEET = [
  ["what is fuel efficiency", "definition", "vehicle_usage.fuelEfficiency", "km / burnt", "looking back 7 days"],
  ["fuelefficency", "definition", "vehicle_usage.fuelEfficiency"],
  ["sql for tripcount", "definition", "vehicle_usage.tripCount", "with totals as"],
  ["7 day distance?", "definition", "vehicle_usage.distance7d"],
  ["what is list price", "definition", "trips.List Price"],
  ["what is trips.List Price", "definition", "trips.List Price"],
  ["show me vehicle usage", "definition", "vehicle_usage", "is a process"],
  ["what type is lastDrivenAt", "definition", "pairings.lastDrivenAt", "TIMESTAMP", "`driverId+vehicleId`"],
  ["driverId+vehicleId", "definition", "driverId+vehicleId", "is an entity"],
  ["what is startedAt", "definition", "trips.startedAt", "the time column"],
  ["what depends on trips", "definition", "trips", "the process `pairings`"],
  ["what is repair_cost_12m", "definition", "garage.upkeep.repair_cost_12m", "`garage.vehicleId`"],
  ["explain upkeep", "definition", "garage.upkeep", "`garage.repairs`"],
  ["what is vehicleId", "definition", "vehicleId", "The name also fits"],
  ["anything about diesel?", "search", "trips.fuelLitres"],
  ["I need a metric for maintenance spending", "search", "garage.upkeep.repair_cost_12m"],
  ["which table has fuel", "search", "trips"],
  ["show me all the processes", "search", "pairings", "garage.upkeep"],
  ["what's in the store?", "search", expect.any(String), "in all"],
  ["how tall is the Eiffel tower", "none", undefined],
  ["tell me a joke", "none", undefined],
];

test.for([
  ["shop", shopStore, SHOP],
  ["fleet", fleetStore, FLEET],
])("questions about the %s get the right intent and object, and no invented name", async ([, make, cases]) => {
  const { store } = await make();
  const { hits } = await store.search({ query: "*", limit: 1000 });
  const catalog = hits.map(({ kind, name }) => ({ kind, name }));
  for (const [question, intent, first, ...fragments] of cases) {
    const reply = await store.ask({ question });
    const prose = reply.answer.replaceAll(/```sql[\s\S]*?```/g, "");
    const names = new Set([...prose.matchAll(/`([^`]+)`/g)].map((match) => match[1]));
    expect
      .soft({
        question,
        intent: reply.intent,
        first: reply.citations[0]?.name,
        lacks: fragments.filter((fragment) => !reply.answer.includes(fragment)),
        cited: new Set(reply.citations.map(({ name }) => name)),
      })
      .toEqual({ question, intent, first, lacks: [], cited: names });
    expect(catalog).toEqual(expect.arrayContaining(reply.citations));
  }
});
