-- Whether a customer ever cancelled, ordered in bulk, had a manual adjustment, or has gone quiet
select distinct CustomerID,
  case when CustomerID in (select CustomerID from sales where left(InvoiceNo, 1) = 'C') then 1 else 0 end as has_cancelled,
  case when CustomerID in (select CustomerID from sales where Quantity >= 100) then 1 else 0 end as has_bulk_order,
  case when CustomerID in (select CustomerID from sales where upper(StockCode) = 'M') then 1 else 0 end as has_manual_line,
  -- nothing in the last 45 days
  case when CustomerID in (select CustomerID from sales where InvoiceDate >= $at - interval '45 days') then 0 else 1 end as is_dormant
from sales
where CustomerID is not null
