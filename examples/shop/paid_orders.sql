/*
---
kind: source
time: ordered_at
description: Orders that were paid for, without those whose payment was declined
---
*/
select order_id, customer_id, ordered_at, cast(amount as decimal(10, 2)) as amount
from orders
where status = 'paid'
