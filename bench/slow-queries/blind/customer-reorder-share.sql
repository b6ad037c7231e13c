-- Share of each customer's order lines that are for a product they had already bought before
WITH flagged AS (
    SELECT s.*,
           CASE WHEN (SELECT COUNT(*)
                      FROM sales earlier
                      WHERE earlier.CustomerID = s.CustomerID
                        AND earlier.StockCode = s.StockCode
                        AND earlier.Quantity > 0
                        AND earlier.InvoiceDate < s.InvoiceDate) > 0
                THEN 1 ELSE 0 END AS is_reorder
    FROM sales s
    WHERE s.CustomerID IS NOT NULL AND s.Quantity > 0
    ORDER BY s.CustomerID, s.InvoiceDate
)
SELECT CustomerID,
       COUNT(*) AS order_lines,
       SUM(is_reorder) AS reordered_lines,
       SUM(is_reorder) * 1.0 / COUNT(*) AS reorder_share
FROM flagged
GROUP BY 1
