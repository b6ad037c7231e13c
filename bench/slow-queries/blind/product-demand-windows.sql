-- Units sold and distinct buyers per product over the last 7, 28 and 84 days, and units returned
WITH products AS (SELECT DISTINCT StockCode FROM sales),
sold AS (SELECT * FROM sales WHERE Quantity > 0 AND UnitPrice > 0),

-- last week
d7 AS (
  SELECT StockCode, SUM(Quantity) AS units, COUNT(DISTINCT CustomerID) AS buyers
  FROM sold WHERE InvoiceDate >= $at - INTERVAL 7 DAY GROUP BY StockCode
),
-- last 4 weeks
d28 AS (
  SELECT StockCode, SUM(Quantity) AS units, COUNT(DISTINCT CustomerID) AS buyers
  FROM sold WHERE InvoiceDate >= $at - INTERVAL 28 DAY GROUP BY StockCode
),
-- last 12 weeks
d84 AS (
  SELECT StockCode, SUM(Quantity) AS units, COUNT(DISTINCT CustomerID) AS buyers
  FROM sold WHERE InvoiceDate >= $at - INTERVAL 84 DAY GROUP BY StockCode
),
returned AS (
  SELECT StockCode, -SUM(Quantity) AS units
  FROM sales WHERE LEFT(InvoiceNo, 1) = 'C' AND InvoiceDate >= $at - INTERVAL 84 DAY GROUP BY StockCode
)
SELECT p.StockCode,
       COALESCE(d7.units, 0) AS units_7d,
       COALESCE(d28.units, 0) AS units_28d,
       COALESCE(d84.units, 0) AS units_84d,
       COALESCE(d7.buyers, 0) AS buyers_7d,
       COALESCE(d28.buyers, 0) AS buyers_28d,
       COALESCE(d84.buyers, 0) AS buyers_84d,
       COALESCE(returned.units, 0) AS units_returned_84d
FROM products p
LEFT JOIN d7 ON d7.StockCode = p.StockCode
LEFT JOIN d28 ON d28.StockCode = p.StockCode
LEFT JOIN d84 ON d84.StockCode = p.StockCode
LEFT JOIN returned ON returned.StockCode = p.StockCode
