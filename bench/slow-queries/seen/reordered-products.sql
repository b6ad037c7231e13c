-- How many products a customer bought again within 30 days.
select a."CustomerID", count(distinct a."StockCode") as reordered_products
from sales a, sales b
where a."CustomerID" = b."CustomerID" and a."StockCode" = b."StockCode"
  and b."InvoiceDate" > a."InvoiceDate" and b."InvoiceDate" <= a."InvoiceDate" + interval '30' day
group by 1
