import { newStore } from "../support/store.ts";

/** Sales and customers, with names in mixed styles and one feature name that two processes have. */
export async function shopStore(options = {}) {
  const made = await newStore(options);
  const { store, load } = made;
  await load(
    "sales",
    "InvoiceNo,CustomerID,Quantity,UnitPrice,Country,InvoiceDate\nA1,1,2,5.5,France,2025-01-05 10:00:00\nA2,2,-1,3.0,Spain,2025-01-20 11:00:00\n",
    { time: "InvoiceDate", description: "One row for each line of an invoice" },
  );
  await load("customers", "CustomerID,Country,signup_date\n1,France,2024-03-01\n2,Spain,2024-06-01\n");
  await store.process.define({
    name: "spend",
    entity: ["CustomerID"],
    description: "What each shopper bought lately",
    descriptions: { spend_30d: "Revenue from the customer in the last 30 days, in pounds" },
    sql: `select "CustomerID", sum("Quantity" * "UnitPrice") as spend_30d, count(distinct "InvoiceNo") as orders_30d,
  max("UnitPrice") as score
from sales where "InvoiceDate" >= $at - interval '30' day group by "CustomerID"`,
  });
  await store.process.define({
    name: "refunds",
    entity: ["CustomerID"],
    descriptions: { return_rate: "Share of lines that were sent back" },
    sql: `select "CustomerID", avg(case when "Quantity" < 0 then 1 else 0 end) as return_rate, min("Quantity") as score
from sales group by "CustomerID"`,
  });
  await store.process.define({
    name: "tiers",
    entity: ["CustomerID"],
    descriptions: { is_vip: "Whether the account is among the most valuable" },
    sql: `select "CustomerID", spend_30d > 10 as is_vip from spend`,
  });
  await store.process.run({ names: ["spend"], at: "2025-02-01" });
  await store.dataset.snapshot({ name: "churn_inputs", features: ["spend_30d"], description: "Feeds the churn model" });
  return made;
}

/** Trips of vehicles, with camelCase names, a composite key and a second domain. */
export async function fleetStore(options = {}) {
  const made = await newStore(options);
  const { store, load } = made;
  await load(
    "trips",
    "vehicleId,driverId,distanceKm,fuelLitres,List Price,startedAt\nv1,d1,12.5,1.1,9,2025-03-01 08:00:00\nv2,d1,40.0,3.9,30,2025-03-02 09:00:00\n",
    { time: "startedAt" },
  );
  await store.docs.set({ target: "trips.fuelLitres", description: "Diesel burnt on the journey" });
  await store.process.define({
    name: "vehicle_usage",
    entity: ["vehicleId"],
    lookback: "7 days",
    descriptions: { fuelEfficiency: "Kilometres driven for each litre" },
    sql: `with totals as (select vehicleId, sum(distanceKm) as km, sum(fuelLitres) as burnt, count(*) as n from trips group by 1)
select vehicleId, km as distance7d, km / burnt as fuelEfficiency, n as tripCount from totals`,
  });
  await store.process.define({
    name: "pairings",
    entity: ["vehicleId", "driverId"],
    sql: "select vehicleId, driverId, max(startedAt) as lastDrivenAt from trips group by 1, 2",
  });
  await load("repairs", "vehicleId,cost,doneOn\nv1,120,2025-02-01\n", { time: "doneOn", domain: "garage" });
  await store.process.define({
    name: "garage.upkeep",
    entity: ["vehicleId"],
    descriptions: { repair_cost_12m: "Money paid for maintenance in a year" },
    sql: "select vehicleId, sum(cost) as repair_cost_12m from garage.repairs group by 1",
  });
  return made;
}
