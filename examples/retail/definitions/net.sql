/*
---
entity: customer_id
description: Spend and refunds set against each other
descriptions:
  net_spend_30d: Revenue from the customer in the last 30 days, in pounds, less cancellations
defaults: { net_spend_30d: 0 }
---
*/
-- The name of a process reads its values as of $at.
select customer_id, coalesce(spend_30d, 0) - coalesce(refunded_30d, 0) as net_spend_30d
from spend full join refunds using (customer_id)
