/*
---
kind: source
time: invoiced_at
description: Invoice lines that name a customer, with exact amounts in pounds
---
*/
select
  cast("CustomerID" as integer) as customer_id, -- the files write ids as 17850.0
  "InvoiceNo" as invoice,
  "InvoiceDate" as invoiced_at,
  "StockCode" as product,
  "Quantity" * "UnitPrice" as amount,
  "InvoiceNo" like 'C%' as cancelled
from sales
where "CustomerID" is not null
