-- The product each customer bought most units of (lowest code if level) and its share of their units
with bought as (
  select CustomerID, StockCode, sum(Quantity) as units
  from sales
  where CustomerID is not null and Quantity > 0
  group by CustomerID, StockCode
)
select b.CustomerID,
       b.StockCode as favourite_product,
       b.units / (select sum(t.units) from bought t where t.CustomerID = b.CustomerID) as favourite_share
from bought b
where not exists (
  -- no other product beats it
  select 1 from bought o
  where o.CustomerID = b.CustomerID
    and (o.units > b.units or (o.units = b.units and o.StockCode < b.StockCode))
)
