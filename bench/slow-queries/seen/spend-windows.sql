-- Spend over three trailing windows, with a WITH query for each.
with customers as (select distinct "CustomerID" from sales where "CustomerID" is not null),
d30 as (select "CustomerID", sum("Quantity" * "UnitPrice") as spend, count(*) as line_count
  from sales where "InvoiceDate" >= $at - interval '30' day group by 1),
d90 as (select "CustomerID", sum("Quantity" * "UnitPrice") as spend, count(*) as line_count
  from sales where "InvoiceDate" >= $at - interval '90' day group by 1),
ever as (select "CustomerID", sum("Quantity" * "UnitPrice") as spend from sales group by 1)
select "CustomerID", coalesce(d30.spend, 0) as spend_30d, d30.line_count as lines_30d,
  coalesce(d90.spend, 0) as spend_90d, d90.line_count as lines_90d, ever.spend as spend_ever
from customers left join d30 using ("CustomerID") left join d90 using ("CustomerID") left join ever using ("CustomerID")
