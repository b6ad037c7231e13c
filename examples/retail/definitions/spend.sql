/*
---
entity: customer_id
lookback: 30 days
description: What each customer bought in the last 30 days
descriptions:
  spend_30d: Revenue from the customer in the last 30 days, in pounds, before cancellations
  orders_30d: Number of invoices that the customer was sent in the last 30 days
  products_30d: Number of different products that the customer bought in the last 30 days
  last_order_at: Time of the customer's latest order, if there was one in the last 30 days
defaults: { spend_30d: 0, orders_30d: 0, products_30d: 0 }
---
*/
select
  customer_id,
  sum(amount) as spend_30d,
  count(distinct invoice) as orders_30d,
  count(distinct product) as products_30d,
  max(invoiced_at) as last_order_at
from customer_lines
where not cancelled
group by customer_id
