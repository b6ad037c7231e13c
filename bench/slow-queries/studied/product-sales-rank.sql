-- Rank of each product by units sold (1 = best seller) and its share of all units
with totals as (
    select StockCode, sum(Quantity) as units
    from sales
    where Quantity > 0
    group by StockCode
)
select t1.StockCode,
       count(t2.StockCode) + 1 as sales_rank,
       t1.units / (select sum(Quantity) from sales where Quantity > 0) as unit_share
from totals t1
left join totals t2 on t2.units > t1.units
group by t1.StockCode, t1.units
order by sales_rank, t1.StockCode
