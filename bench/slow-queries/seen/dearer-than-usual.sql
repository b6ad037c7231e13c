-- Lines bought above the product's mean price, with the mean taken in a join of lines to lines.
select "CustomerID", count(*) as dear_lines
from (
  select s."CustomerID", s."InvoiceNo", s."StockCode", s."UnitPrice"
  from sales s join sales other on other."StockCode" = s."StockCode"
  where s."CustomerID" is not null and s."InvoiceDate" >= $at - interval '30' day
  group by s."CustomerID", s."InvoiceNo", s."StockCode", s."UnitPrice"
  having s."UnitPrice" > avg(other."UnitPrice") + 0.001) dear
group by "CustomerID"
