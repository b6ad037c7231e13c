-- Each customer's total spend and the share of customers who spent less
with spend as (
  select CustomerID, sum(Quantity * cast(UnitPrice as decimal(12, 3))) total
  from sales
  where CustomerID is not null
  group by 1
)
select a.CustomerID,
  a.total total_spend,
  (select count(*) from spend b where b.total < a.total) * 1.0 / (select count(*) from spend) spend_percentile
from spend a
