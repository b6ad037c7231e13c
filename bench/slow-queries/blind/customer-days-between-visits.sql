-- mean and longest gap in days between a customer's shopping days, and how overdue the next one is
select CustomerID,
       avg(next_day - day) as avg_gap_days,
       max(next_day - day) as max_gap_days,
       date_diff('day', max(day), cast($at as date)) / avg(next_day - day) as overdue_ratio
from (
    select distinct a.CustomerID,
           cast(a.InvoiceDate as date) as day,
           (select min(cast(b.InvoiceDate as date))
              from sales b
             where b.CustomerID = a.CustomerID
               and b.Quantity > 0
               and cast(b.InvoiceDate as date) > cast(a.InvoiceDate as date)) as next_day
    from sales a
    where a.CustomerID is not null and a.Quantity > 0
) visits
group by CustomerID
