-- Units sold per product in the last 7, 28 and 84 days
with products as (
    select distinct StockCode from sales
),
last_week as (
    select StockCode, sum(Quantity) as units from sales
    where Quantity > 0 and InvoiceDate >= $at - interval 7 day
    group by StockCode
),
last_month as (
    select StockCode, sum(Quantity) as units from sales
    where Quantity > 0 and InvoiceDate >= $at - interval 28 day
    group by StockCode
),
last_quarter as (
    select StockCode, sum(Quantity) as units from sales
    where Quantity > 0 and InvoiceDate >= $at - interval 84 day
    group by StockCode
)
select
    products.StockCode,
    coalesce(last_week.units, 0) as units_7d,
    coalesce(last_month.units, 0) as units_28d,
    coalesce(last_quarter.units, 0) as units_84d
from products
left join last_week on last_week.StockCode = products.StockCode
left join last_month on last_month.StockCode = products.StockCode
left join last_quarter on last_quarter.StockCode = products.StockCode
