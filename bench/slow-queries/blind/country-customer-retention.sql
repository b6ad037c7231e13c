-- per country: customers who stayed, lapsed or are new in the last 30 days
select c.Country,
  (select count(distinct CustomerID) from sales
    where Country = c.Country
      and InvoiceDate >= $at - interval '30 days'
      and CustomerID in (select CustomerID from sales where InvoiceDate < $at - interval '30 days')) as retained_customers,
  (select count(distinct CustomerID) from sales
    where Country = c.Country
      and CustomerID not in (select CustomerID from sales
                             where InvoiceDate >= $at - interval '30 days' and CustomerID is not null)) as lapsed_customers,
  (select count(distinct CustomerID) from sales
    where Country = c.Country
      and CustomerID not in (select CustomerID from sales
                             where InvoiceDate < $at - interval '30 days' and CustomerID is not null)) as new_customers,
  (select sum(Quantity * UnitPrice) from sales where Country = c.Country)
    / (select sum(Quantity * UnitPrice) from sales) as revenue_share
from (select distinct Country from sales) c
order by 1
