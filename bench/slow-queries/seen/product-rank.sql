-- The rank of each product by units sold, as a count of those that sold more.
with totals as (select "StockCode", sum("Quantity") as units from sales group by "StockCode")
select a."StockCode", a.units, count(b."StockCode") + 1 as units_rank
from totals a left join totals b on b.units > a.units
group by a."StockCode", a.units
