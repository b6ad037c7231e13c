-- for each invoice: its value, and the customer's orders, spend and cancellations before it (risk model)
with inv as (
  select InvoiceNo, CustomerID, min(InvoiceDate) as placed_at, sum(Quantity * UnitPrice) as invoice_value
  from sales
  where CustomerID is not null and InvoiceNo not like 'C%'
  group by InvoiceNo, CustomerID
)
select
  inv.InvoiceNo
  , inv.invoice_value
  , count(distinct case when h.InvoiceNo not like 'C%' then h.InvoiceNo end) as prior_orders
  , count(distinct case when h.InvoiceNo like 'C%' then h.InvoiceNo end) as prior_cancellations
  , coalesce(sum(h.Quantity * h.UnitPrice), 0) as prior_net_spend
  , coalesce(sum(case when h.InvoiceDate >= inv.placed_at - interval 30 day then h.Quantity * h.UnitPrice end), 0) as prior_net_spend_30d
  , date_diff('hour', max(h.InvoiceDate), inv.placed_at) as hours_since_last_activity
from inv
left join sales h
  on h.CustomerID = inv.CustomerID
 and h.InvoiceDate < inv.placed_at
group by inv.InvoiceNo, inv.invoice_value, inv.placed_at
