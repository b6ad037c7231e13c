import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openStore } from "../../src/index.ts";
import { libraryEntry, startNode } from "../support/cli.ts";
import { newStore, refused } from "../support/store.ts";
import { fleetStore, shopStore } from "./stores.ts";

const names = async (store, query, fields = {}) =>
  (await store.search({ query, ...fields })).hits.map(({ name }) => name);

async function expectFirst(store, cases) {
  const found = {};
  for (const query of Object.keys(cases)) found[query] = (await names(store, query))[0];
  expect(found).toEqual(cases);
}

describe("ranking", () => {
  test("an exact name comes first, whatever its kind", async () => {
    const { store } = await shopStore();
    await expectFirst(store, {
      spend: "spend",
      spend_30d: "spend.spend_30d",
      "SPEND.SCORE": "spend.score",
      "default.refunds.score": "refunds.score",
      "customers.Country": "customers.Country",
      sales: "sales",
      churn_inputs: "churn_inputs",
      CustomerID: "CustomerID",
      "where is orders_30d for customer revenue in pounds": "spend.orders_30d",
    });
  });

  test("identifiers are found by their words, forms, prefixes and typos", async () => {
    const { store } = await shopStore();
    await expectFirst(store, {
      "30 day spend": "spend.spend_30d",
      "spending over thirty days": "spend.spend_30d",
      spend30d: "spend.spend_30d",
      "monthly spending": "spend.spend_30d",
      "unit prices": "sales.UnitPrice",
      "unitprice of sales": "sales.UnitPrice",
      "sign up": "customers.signup_date",
      "returned rates": "refunds.return_rate",
      quant: "sales.Quantity",
      reveneu: "spend.spend_30d",
      spned_30d: "spend.spend_30d",
      "the recent revenue": "spend.spend_30d",
    });
    expect(await names(store, "customer id", { limit: 3 })).toEqual(
      expect.arrayContaining(["CustomerID", "sales.CustomerID", "customers.CustomerID"]),
    );
  });

  test("a feature is found by its own SQL, its parent's description and its entity", async () => {
    const { store } = await shopStore();
    const features = (query) => names(store, query, { kind: "feature" });
    expect(await features("InvoiceNo")).toEqual(["spend.orders_30d", expect.anything(), expect.anything()]);
    expect((await features("shopper")).toSorted()).toEqual(["spend.orders_30d", "spend.score", "spend.spend_30d"]);
    expect(await features("customer id")).toHaveLength(6);
  });

  test("the SQL of a feature is followed through aliases, and its siblings' is left out", async () => {
    const { store } = await fleetStore();
    await store.docs.set({ target: "fuelEfficiency", description: "" });
    expect(await names(store, "litres", { kind: "feature" })).toEqual(["vehicle_usage.fuelEfficiency"]);
  });

  test("names that are stop words, accented or in another script are found", async () => {
    const { store, load } = await newStore();
    await load("mail", "from,Größe,café,売上,%\na,1,2,3,4\n");
    await expectFirst(store, {
      from: "mail.from",
      größe: "mail.Größe",
      cafe: "mail.café",
      売上: "mail.売上",
      "%": "mail.%",
    });
  });

  test("abbreviations and acronyms are read both ways", async () => {
    const { store, load } = await newStore();
    await load("t", "acct_blnc,cust_seg,dob,average_order_value,merchant_category,other\n1,2,3,4,5,6\n");
    await expectFirst(store, {
      balance: "t.acct_blnc",
      "customer segment": "t.cust_seg",
      "date of birth": "t.dob",
      AOV: "t.average_order_value",
      mrchnt: "t.merchant_category",
    });
  });

  test("nothing relevant gives no hits", async () => {
    const { store } = await shopStore();
    for (const query of ["zebra", "what is the", "?!", "select", "weather 30", "constructor", "__proto__"]) {
      expect({ query, ...(await store.search({ query })) }).toMatchObject({ query, hits: [], total: 0 });
    }
    expect(await names((await newStore()).store, "spend")).toEqual([]);
  });
});

describe("input and output", () => {
  test("a hit says what it is and which words it fits, and the limit leaves the total", async () => {
    const { store } = await shopStore();
    const { hits, total } = await store.search({ query: "recent spend revenue", kind: "feature", limit: 1 });
    expect(hits).toEqual([
      {
        kind: "feature",
        name: "spend.spend_30d",
        score: expect.any(Number),
        domain: "default",
        parent: "spend",
        type: "DOUBLE",
        description: "Revenue from the customer in the last 30 days, in pounds",
        matched: ["spend", "revenue"],
      },
    ]);
    expect(total).toBe(4);
    expect(await names(store, "*", { kind: "process" })).toEqual(["refunds", "spend", "tiers"]);
  });

  test("a domain narrows the search, and names are written from it", async () => {
    const { store, path } = await fleetStore();
    expect(await names(store, "maintenance")).toEqual(["garage.upkeep.repair_cost_12m"]);
    expect(await names(store, "maintenance", { domain: "garage" })).toEqual(["upkeep.repair_cost_12m"]);
    expect(await names(store, "maintenance", { domain: "default" })).toEqual([]);
    const garage = await openStore({ path, domain: "garage", access: "read" });
    onTestFinished(() => garage.close());
    expect(await names(garage, "*", { kind: "source" })).toEqual(["repairs"]);
  });

  test("an entity or a tag narrows the search", async () => {
    const { store } = await fleetStore();
    const sql = "select driverId, max(fuelLitres) as most from trips group by 1";
    await store.process.define({ name: "drivers", entity: ["driverId"], tags: ["Green"], sql });
    expect(await names(store, "fuel", { tag: "green" })).toEqual(["drivers.most"]);
    expect(await names(store, "*", { entity: "vehicleid, driverId", kind: "feature" })).toEqual([
      "pairings.lastDrivenAt",
    ]);
    expect(await names(store, "*", { entity: "vehicleId", kind: "process" })).toHaveLength(2);
    expect(await names(store, "*", { entity: "garage.vehicleId", kind: "process" })).toEqual(["garage.upkeep"]);
  });

  test("a filter that nothing has is named, with what is near it", async () => {
    const { store } = await fleetStore();
    const warnings = async (fields) => (await store.search({ query: "cost", ...fields })).warnings;
    expect(await warnings({ domain: "garge", entity: "vehicle_id", tag: "x" })).toEqual([
      'Nothing has the domain "garge". Did you mean "garage"?',
      expect.stringContaining('Nothing has the entity "vehicle_id". Did you mean "vehicleId"'),
      'Nothing has the tag "x".',
    ]);
    expect(await warnings({ domain: "garage", kind: "dataset" })).toEqual([]);
  });

  test("bad input is refused", async () => {
    const { store } = await newStore();
    await refused(store.search({ query: "  " }), "INVALID_INPUT", "query");
    await refused(store.search({ query: "a", kind: "view" }), "INVALID_INPUT", "kind");
    await refused(store.search({ query: "a".repeat(2001) }), "LIMIT_EXCEEDED");
  });
});

describe("the index", () => {
  test("shows an edit by another program, and a dropped feature, in the next search", async () => {
    const { store, path } = await shopStore();
    expect(await names(store, "basket")).toEqual([]);
    const script = `const { openStore } = await import(${JSON.stringify(libraryEntry)});
      const store = await openStore({ path: ${JSON.stringify(path)} });
      await store.docs.set({ target: "orders_30d", description: "Baskets paid for" });`;
    expect(await startNode(["--input-type=module", "-e", script]).done).toMatchObject({ code: 0 });
    expect(await names(store, "basket")).toEqual(["spend.orders_30d"]);

    expect(await names(store, "vip", { kind: "feature" })).toEqual(["tiers.is_vip"]);
    await store.process.define({
      name: "tiers",
      entity: ["CustomerID"],
      sql: `select "CustomerID", 1 as t from spend`,
    });
    expect(await names(store, "vip")).toEqual([]);

    const isStale = async () => (await store.search({ query: "return_rate" })).hits[0].stale;
    expect(await isStale()).toBeUndefined();
    const sql = `select "CustomerID", avg("Quantity") as return_rate from sales group by 1`;
    await store.process.define({ name: "refunds", entity: ["CustomerID"], sql });
    expect(await isStale()).toBe(true);
  });

  test("is built again only when a definition or description changes", async () => {
    const written = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    onTestFinished(() => written.mockRestore());
    const builds = () => written.mock.calls.filter(([line]) => String(line).includes("search index")).length;
    const { store } = await shopStore({ logLevel: "info" });
    await names(store, "spend");
    await store.process.run({ names: ["refunds"], at: "2025-02-01" });
    await names(store, "orders", { kind: "feature" });
    expect(builds()).toBe(1);
    await store.docs.set({ target: "sales", description: "Till receipts" });
    await names(store, "spend");
    expect(builds()).toBe(2);
  });
});
