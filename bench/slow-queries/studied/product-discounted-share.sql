-- Share of a product's lines sold at least 10% below its median price, and its latest price
select
  s.StockCode,
  avg(case when s.UnitPrice < 0.9 * (select median(m.UnitPrice) from sales m
                                     where m.StockCode = s.StockCode and m.UnitPrice > 0)
           then 1 else 0 end) as discounted_share,
  -- several lines can share the last minute, so take the highest
  max(case when s.InvoiceDate = (select max(l.InvoiceDate) from sales l
                                 where l.StockCode = s.StockCode and l.UnitPrice > 0)
           then s.UnitPrice end) as latest_price
from sales s
where s.UnitPrice > 0
group by s.StockCode
