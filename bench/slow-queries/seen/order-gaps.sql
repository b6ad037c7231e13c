-- The longest wait between a customer's orders, from a join of each line to all earlier ones.
with previous as (
  select a."CustomerID", a."InvoiceDate", max(b."InvoiceDate") as previous_date
  from sales a
  join sales b on b."CustomerID" = a."CustomerID" and b."InvoiceDate" < a."InvoiceDate"
  group by a."CustomerID", a."InvoiceDate")
select "CustomerID", max("InvoiceDate" - previous_date) as longest_gap, count(*) as repeat_orders
from previous group by "CustomerID"
