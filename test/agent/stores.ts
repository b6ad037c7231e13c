import { expect } from "vitest";
import { newStore } from "../support/store.ts";

// Lateness is judged against the clock, so the data is dated from today.
export const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);
const noon = (days) => `${daysAgo(days)} 12:00:00`;
const csv = (...lines) => `${lines.join("\n")}\n`;
const daily = { every: "1 day", start: daysAgo(2) };

/**
 * A web shop. `inventory` fails on a NULL key, so `restock` is late; `browsing` waits for page views;
 * `refunds` has never run; and `recency` has new SQL since its last run.
 */
export async function shopStore(options = {}) {
  const made = await newStore(options);
  const { store, load, outside } = made;
  await load(
    "orders",
    csv(
      "order_id,customer_id,product_id,quantity,unit_price,discount,status,ordered_at",
      `1,1,10,2,5.5,0.5,paid,${noon(20)}`,
      `2,2,11,1,30.0,0.0,returned,${noon(9)}`,
      `3,2,10,4,5.5,1.0,paid,${noon(3)}`,
      `4,1,11,1,30.0,0.0,paid,${noon(0)}`,
    ),
    { time: "ordered_at", description: "One row for each line of an order placed in the web shop" },
  );
  await load("customers", csv("customer_id,country,birth_year,newsletter", "1,FR,1980,true", "2,ES,1995,false"), {
    description: "Registered shoppers, from the CRM",
  });
  await load("page_views", csv("customer_id,page,device,seconds,viewed_at", `1,cart,mobile,40,${noon(3)}`), {
    time: "viewed_at",
    description: "Clickstream of the website and the app",
  });
  await load(
    "stock_moves",
    csv("product_id,warehouse,units,moved_at", `10,Lyon,50,${noon(9)}`, `,Lyon,-3,${noon(1)}`),
    { time: "moved_at" },
  );
  await store.docs.set({ target: "orders.discount", description: "Money taken off the line by a coupon, in euros" });
  await outside(`create view order_lines as select *, quantity * unit_price - discount as net_amount from orders;
    create view paid_orders as select * from order_lines where status = 'paid'`);

  const define = (name, key, sql, fields) => store.process.define({ name, entity: [key], sql, ...fields });
  await define(
    "spend",
    "customer_id",
    `select customer_id, sum(net_amount) as spend_30d, count(distinct order_id) as orders_30d,
  avg(net_amount) as avg_basket, max(net_amount) as max_basket, sum(discount) as discount_total
from paid_orders group by customer_id`,
    {
      ...daily,
      lookback: "30 days",
      owners: ["growth team"],
      description: "What each shopper bought lately",
      descriptions: {
        spend_30d: "Revenue from the customer in the last 30 days, in euros, after discounts",
        avg_basket: "Average value of an order",
        discount_total: "Money saved with coupons",
      },
    },
  );
  await define(
    "loyalty",
    "customer_id",
    `select customer_id, spend_30d > 20 as is_vip, spend_30d * 0.1 + orders_30d as score,
  case when orders_30d > 5 then 'gold' else 'silver' end as tier from spend`,
    {
      ...daily,
      description: "Standing in the rewards programme",
      descriptions: { is_vip: "Whether the shopper is among the most valuable", score: "Reward points earned" },
    },
  );
  await define(
    "browsing",
    "customer_id",
    `select customer_id, count(*) as visits_7d, avg(seconds) as avg_dwell_seconds,
  avg(case when device = 'mobile' then 1 else 0 end) as mobile_share,
  sum(case when page = 'cart' then 1 else 0 end) as cart_views
from page_views group by customer_id`,
    {
      ...daily,
      lookback: "7 days",
      description: "Engagement with the website",
      descriptions: { visits_7d: "Pages opened in the past week", mobile_share: "Part of the traffic made on a phone" },
    },
  );
  await define(
    "inventory",
    "product_id",
    `select product_id, sum(units) as units_on_hand, count(distinct warehouse) as warehouse_count,
  max(moved_at) as last_moved_at from stock_moves group by product_id`,
    { ...daily, owners: ["supply team"], descriptions: { units_on_hand: "How many items are left in stock" } },
  );
  await define(
    "restock",
    "product_id",
    "select product_id, units_on_hand < 20 as needs_reorder, greatest(100 - units_on_hand, 0) as reorder_quantity from inventory",
    { ...daily, descriptions: { needs_reorder: "Whether the product is about to sell out" } },
  );
  await define(
    "demographics",
    "customer_id",
    "select customer_id, extract(year from $at) - birth_year as age, country as home_country, newsletter as is_subscribed from customers",
    { descriptions: { age: "How old the shopper is, in years", is_subscribed: "Opted in to marketing emails" } },
  );
  const recency = (rows) =>
    define(
      "recency",
      "customer_id",
      `select customer_id, cast($at as date) - cast(max(ordered_at) as date) as days_since_last_order,
  min(ordered_at) as first_order_at from ${rows} group by customer_id`,
      { descriptions: { days_since_last_order: "How long the shopper has been inactive: an early sign of churn" } },
    );
  await recency("orders");
  await store.process.run({ names: ["demographics", "recency"], at: daysAgo(1) });
  await store.refresh({ until: noon(1) });
  await expect(store.refresh()).rejects.toThrow(/inventory/);
  await recency("paid_orders");
  await define(
    "refunds",
    "customer_id",
    `select customer_id, avg(case when status = 'returned' then 1 else 0 end) as return_rate,
  sum(case when status = 'returned' then quantity * unit_price else 0 end) as refund_amount,
  count(*) filter (where status = 'returned') * 10 as score from orders group by customer_id`,
    { descriptions: { return_rate: "Share of order lines that were sent back", score: "Risk of abusing returns" } },
  );

  await store.dataset.snapshot({
    name: "churn_inputs",
    features: ["spend_30d", "days_since_last_order", "visits_7d", "is_vip"],
    description: "Feeds the model that predicts who will leave",
  });
  await store.dataset.history({ name: "stock_history", features: ["units_on_hand", "needs_reorder"] });
  return made;
}

/**
 * A retail bank, with camelCase names and a second domain. `repayments` fails on a duplicate key, so `credit_risk` is late;
 * `app_activity` waits for logins; and `complaints` has never run.
 */
async function bankStore(options = {}) {
  const made = await newStore(options);
  const { store, load, outside } = made;
  await load(
    "transactions",
    csv(
      "txnId,accountId,amount,channel,merchantCountry,bookedAt",
      `1,1,2500.0,transfer,DE,${noon(20)}`,
      `2,1,-80.0,card,US,${noon(6)}`,
      `3,2,-200.0,atm,DE,${noon(4)}`,
      `4,2,-15.0,card,DE,${noon(3)}`,
      `5,1,-9.0,card,DE,${noon(0)}`,
    ),
    { time: "bookedAt", description: "The ledger: every payment into or out of an account" },
  );
  await load(
    "accounts",
    csv("accountId,branch,openedOn,overdraftLimit", "1,Bonn,2019-05-01,500", "2,Kiel,2022-01-10,0"),
  );
  await load(
    "loan_payments",
    csv(
      "accountId,amountDue,amountPaid,daysLate,dueAt",
      `1,300,300,0,${noon(9)}`,
      `2,150,100,35,${noon(8)}`,
      `2,150,0,60,${noon(1)}`,
    ),
    { time: "dueAt", description: "Instalments of personal loans and mortgages" },
  );
  await load("logins", csv("accountId,deviceId,succeeded,loggedAt", `1,a,true,${noon(3)}`), {
    time: "loggedAt",
    description: "Sign-ins to online banking",
  });
  await load("tickets", csv("accountId,topic,hoursToClose,raisedAt", `1,fees,30,${noon(5)}`), {
    time: "raisedAt",
    domain: "support",
    description: "Cases opened with the help desk",
  });
  await store.docs.set({ target: "accounts.overdraftLimit", description: "How far the balance may go below zero" });
  await outside(`create view debits as select *, -amount as spent from transactions where amount < 0;
    create view card_debits as select * from debits where channel = 'card'`);

  const define = (name, sql, fields) => store.process.define({ name, entity: ["accountId"], sql, ...fields });
  await define(
    "cashflow",
    `select "accountId", sum(greatest(amount, 0)) as "inflow90d", sum(greatest(-amount, 0)) as "outflow90d",
  sum(amount) as "netFlow", count(*) as "txnCount", count(*) filter (where channel = 'atm') as "atmWithdrawals"
from transactions group by "accountId"`,
    {
      ...daily,
      lookback: "90 days",
      owners: ["treasury"],
      description: "Money moving in and out of each account",
      descriptions: {
        inflow90d: "Income received in the last quarter, such as salary",
        outflow90d: "Expenses paid in the last quarter",
        atmWithdrawals: "Times that cash was taken from a machine",
      },
    },
  );
  await define(
    "card_usage",
    `select "accountId", sum(spent) as "cardSpend30d", max(spent) as "largestPurchase", count(*) as "txnCount",
  avg(case when "merchantCountry" <> 'DE' then 1 else 0 end) as "foreignShare"
from card_debits group by "accountId"`,
    {
      ...daily,
      lookback: "30 days",
      descriptions: { foreignShare: "Part of the card payments that were made abroad" },
    },
  );
  await define(
    "fraud_signals",
    `select "accountId", "foreignShare" * 50 + "largestPurchase" / 100 as "fraudScore", "foreignShare" > 0.5 as "isSuspicious"
from card_usage`,
    {
      ...daily,
      owners: ["financial crime"],
      description: "Signs that a card is stolen or misused",
      descriptions: { fraudScore: "How likely it is that the card is compromised, from 0 to 100" },
    },
  );
  await define(
    "repayments",
    `select "accountId", "daysLate" as "daysPastDue", "amountDue" - "amountPaid" as arrears, "amountPaid" = 0 as "missedPayment"
from loan_payments`,
    {
      ...daily,
      description: "How well borrowers keep up with their loans",
      descriptions: { daysPastDue: "Delinquency of the latest instalment", arrears: "Debt that is overdue and unpaid" },
    },
  );
  await define(
    "credit_risk",
    `select r."accountId", least(r."daysPastDue" / 90.0, 1) as "defaultProbability",
  r.arrears / nullif(c."inflow90d", 0) as "debtToIncome", case when r."daysPastDue" > 30 then 'C' else 'A' end as "riskGrade"
from repayments r left join cashflow c on c."accountId" = r."accountId"`,
    {
      ...daily,
      owners: ["risk team"],
      descriptions: { defaultProbability: "Chance that the borrower will not pay the loan back" },
    },
  );
  await define(
    "app_activity",
    `select "accountId", count(*) as "loginCount7d", count(*) filter (where not succeeded) as "failedLogins",
  count(distinct "deviceId") as "deviceCount" from logins group by "accountId"`,
    { ...daily, lookback: "7 days", descriptions: { failedLogins: "Attempts to sign in with a wrong password" } },
  );
  await define(
    "profile",
    `select "accountId", extract(year from $at) - extract(year from "openedOn") as "tenureYears", branch as "homeBranch",
  "overdraftLimit" > 0 as "hasOverdraft" from accounts`,
    { descriptions: { tenureYears: "How long the client has been with the bank" } },
  );
  await store.process.run({ names: ["profile"], at: daysAgo(1) });
  await store.refresh({ until: noon(1) });
  await expect(store.refresh()).rejects.toThrow(/repayments/);
  await define(
    "support.complaints",
    `select "accountId", count(*) as "ticketCount", avg("hoursToClose") as "avgResolutionHours" from support.tickets group by "accountId"`,
    { descriptions: { ticketCount: "How often the client contacted customer service" } },
  );

  await store.dataset.snapshot({
    name: "loan_scoring",
    features: ["defaultProbability", "debtToIncome", "inflow90d", "tenureYears"],
    description: "Inputs of the model that approves credit applications",
  });
  await store.dataset.history({
    name: "fraud_review",
    features: ["fraudScore", "foreignShare", "failedLogins"],
    description: "What investigators look at",
  });
  return made;
}

export const stores = { shop: shopStore, bank: bankStore };
