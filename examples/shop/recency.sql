/*
---
entity: customer_id
description: How long each customer has been away
descriptions:
  days_since_order: Days since the customer's latest paid order; a high number hints at churn
---
*/
select customer_id, date_diff('day', max(ordered_at), $at) as days_since_order
from paid_orders
group by customer_id
