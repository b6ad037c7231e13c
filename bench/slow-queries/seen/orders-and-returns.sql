-- Orders and returns of each customer, with the fan-out of two joins undone by DISTINCT.
select c."CustomerID", count(distinct o."InvoiceNo") as orders, count(distinct r."InvoiceNo") as return_orders,
  max(r."InvoiceDate") as last_return
from (select distinct "CustomerID" from sales where "CustomerID" is not null) c
left join sales o on o."CustomerID" = c."CustomerID" and o."Quantity" > 0
left join sales r on r."CustomerID" = c."CustomerID" and r."Quantity" < 0
group by c."CustomerID"
