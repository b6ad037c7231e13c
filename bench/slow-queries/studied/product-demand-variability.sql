-- Mean and spread of daily units over the trading days of the last four weeks, counting days a product did not sell as zero
select StockCode, avg(units) mean_daily_units, stddev_samp(units) sd_daily_units,
  count(case when units = 0 then 1 end) zero_days
from (
  select p.StockCode, d.dt,
    coalesce((select sum(s.Quantity) from sales s
              where s.StockCode = p.StockCode and s.Quantity > 0
                and strftime(s.InvoiceDate, '%Y-%m-%d') = strftime(d.dt, '%Y-%m-%d')), 0) units
  from (select distinct StockCode from sales) p
  cross join (select distinct date_trunc('day', InvoiceDate) dt from sales where InvoiceDate >= $at - interval 28 day) d
)
group by StockCode
