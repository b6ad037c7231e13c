-- Recency, frequency and money of each customer, with a subquery for each feature.
select c."CustomerID",
  (select max(s."InvoiceDate") from sales s where s."CustomerID" = c."CustomerID") as last_order,
  (select min(s."InvoiceDate") from sales s where s."CustomerID" = c."CustomerID") as first_order,
  (select count(*) from sales s where s."CustomerID" = c."CustomerID" and s."Quantity" < 0) as returned_lines,
  (select sum(s."Quantity" * s."UnitPrice") from sales s where s."CustomerID" = c."CustomerID") as spend,
  coalesce((select sum(s."Quantity" * s."UnitPrice") from sales s
    where s."CustomerID" = c."CustomerID" and s."InvoiceDate" >= $at - interval '90' day), 0) as spend_90d
from (select distinct "CustomerID" from sales where "CustomerID" is not null) c
