/*
---
entity: customer_id
lookback: 30 days
description: What each customer has bought lately
descriptions:
  spend_30d: Revenue from the customer's paid orders in the last 30 days, in euros
  orders_30d: Number of paid orders that the customer placed in the last 30 days
defaults:
  spend_30d: 0
  orders_30d: 0
---
*/
-- No filter on time is needed: a run sees only the 30 days before its instant.
select customer_id, sum(amount) as spend_30d, count(*) as orders_30d
from paid_orders
group by customer_id
