-- typical basket per customer: mean and largest value, mean number of products, share of orders placed on a Sunday
select CustomerID,
       avg(basket_value) avg_basket_value,
       max(basket_value) max_basket_value,
       avg(basket_products) avg_basket_products,
       avg(on_sunday) sunday_order_share
from (
  select *
  from (
    select *,
           sum(Quantity * UnitPrice) over (partition by CustomerID, InvoiceNo) basket_value,
           count(distinct StockCode) over (partition by CustomerID, InvoiceNo) basket_products,
           max(case when strftime(InvoiceDate, '%A') = 'Sunday' then 1 else 0 end) over (partition by CustomerID, InvoiceNo) on_sunday,
           row_number() over (partition by CustomerID, InvoiceNo order by InvoiceDate) rn
    from sales
    where upper(substr(InvoiceNo, 1, 1)) <> 'C'
  ) t1
  where rn = 1 -- keep one line per invoice
) t2
where CustomerID is not null
group by CustomerID
