-- Recency, frequency and monetary value per customer
SELECT c.CustomerID,
       (SELECT date_diff('day', MAX(s.InvoiceDate), $at) FROM sales s
         WHERE s.CustomerID = c.CustomerID AND s.InvoiceNo NOT LIKE 'C%') AS recency_days,
       (SELECT COUNT(DISTINCT s.InvoiceNo) FROM sales s
         WHERE s.CustomerID = c.CustomerID AND s.InvoiceNo NOT LIKE 'C%') AS frequency,
       (SELECT SUM(s.Quantity * s.UnitPrice) FROM sales s
         WHERE s.CustomerID = c.CustomerID) AS monetary
FROM (SELECT DISTINCT CustomerID FROM sales WHERE CustomerID IS NOT NULL) c
ORDER BY c.CustomerID
