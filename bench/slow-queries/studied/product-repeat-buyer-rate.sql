-- Share of a product's buyers who came back and bought it again
WITH buyers AS (
  SELECT StockCode, COUNT(DISTINCT CustomerID) AS n
  FROM sales
  WHERE Quantity > 0 AND CustomerID IS NOT NULL
  GROUP BY StockCode
), repeaters AS (
  SELECT s1.StockCode, COUNT(DISTINCT s1.CustomerID) AS n
  FROM sales AS s1
  JOIN sales AS s2
    ON s1.StockCode = s2.StockCode
   AND s1.CustomerID = s2.CustomerID
   AND s2.InvoiceDate > s1.InvoiceDate
  WHERE s1.Quantity > 0 AND s2.Quantity > 0
  GROUP BY s1.StockCode
)
SELECT b.StockCode, b.n AS buyers, COALESCE(r.n, 0) / b.n AS repeat_buyer_rate
FROM buyers AS b
LEFT JOIN repeaters AS r USING (StockCode)
