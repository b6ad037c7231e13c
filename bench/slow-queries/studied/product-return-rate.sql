-- Units sold and returned per product, and how many customers returned it
with p as (select distinct StockCode from sales),
counts as (
    select
        StockCode,
        (select sum(Quantity) from sales where sales.StockCode = p.StockCode and Quantity > 0) as units_sold,
        (select -sum(Quantity) from sales where sales.StockCode = p.StockCode and InvoiceNo like 'C%') as units_returned,
        (select count(distinct CustomerID) from sales where sales.StockCode = p.StockCode and InvoiceNo like 'C%') as returners
    from p
)
select *, coalesce(units_returned, 0) / nullif(units_sold, 0) as return_rate
from counts
