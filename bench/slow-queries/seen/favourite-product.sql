-- Each customer's most bought product and number of returned lines, asked for on every line.
select distinct s."CustomerID",
  (select f."StockCode" from sales f where f."CustomerID" = s."CustomerID"
    group by f."StockCode" order by sum(f."Quantity") desc, f."StockCode" limit 1) as favourite,
  (select count(*) from sales r where r."CustomerID" = s."CustomerID" and r."Quantity" < 0) as returned_lines
from sales s
where s."CustomerID" is not null
