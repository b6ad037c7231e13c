-- Most units of a product sold in any 7 days ending on a day it sold, and the mean of those 7-day totals
WITH product_days AS (
    SELECT DISTINCT StockCode, InvoiceDate::DATE AS sale_date
    FROM sales
    WHERE Quantity > 0
),
rolling AS (
    /* for every day, add up that day and the six before */
    SELECT d.StockCode, d.sale_date, SUM(s.Quantity) AS units_7d
    FROM product_days d, sales s
    WHERE s.StockCode = d.StockCode
      AND s.Quantity > 0
      AND s.InvoiceDate::DATE BETWEEN d.sale_date - 6 AND d.sale_date
    GROUP BY d.StockCode, d.sale_date
)
SELECT StockCode,
       MAX(units_7d) AS peak_7d_units,
       AVG(units_7d) AS mean_7d_units,
       COUNT(DISTINCT sale_date) AS selling_days
FROM rolling
GROUP BY StockCode
