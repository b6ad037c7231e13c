/*
---
entity: customer_id
description: What each customer cancelled in the last 30 days
descriptions:
  refunded_30d: Value of the customer's cancellations and returns in the last 30 days, in pounds
  cancellations_30d: Number of the customer's cancellation invoices in the last 30 days
defaults: { refunded_30d: 0, cancellations_30d: 0 }
---
*/
-- The window can also be written with $at. Rows from $at on are hidden either way.
select customer_id, -sum(amount) as refunded_30d, count(distinct invoice) as cancellations_30d
from customer_lines
where cancelled and invoiced_at >= $at - interval '30' day
group by customer_id
