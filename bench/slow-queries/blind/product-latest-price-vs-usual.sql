-- Each product's latest selling price against its average price, and the share of lines sold below its top price
SELECT DISTINCT
    StockCode,
    (SELECT UnitPrice FROM sales AS s2
      WHERE s2.StockCode = sales.StockCode AND s2.UnitPrice > 0 AND s2.Quantity > 0
      ORDER BY InvoiceDate DESC, UnitPrice DESC LIMIT 1) AS LatestPrice,
    (SELECT AVG(UnitPrice) FROM sales AS s2
      WHERE s2.StockCode = sales.StockCode AND s2.UnitPrice > 0 AND s2.Quantity > 0) AS AvgPrice,
    (SELECT AVG(CASE WHEN s2.UnitPrice < (SELECT MAX(s3.UnitPrice) FROM sales AS s3
                                          WHERE s3.StockCode = s2.StockCode AND s3.Quantity > 0)
                     THEN 1 ELSE 0 END)
       FROM sales AS s2
      WHERE s2.StockCode = sales.StockCode AND s2.UnitPrice > 0 AND s2.Quantity > 0) AS DiscountedShare
FROM sales
WHERE UnitPrice > 0 AND Quantity > 0
