-- Recency, frequency and monetary value per customer, each with a 1-5 score against all other customers
WITH customers AS (
    SELECT DISTINCT CustomerID FROM sales WHERE CustomerID IS NOT NULL AND InvoiceNo NOT LIKE 'C%'
),
rfm AS (
    SELECT
        c.CustomerID,
        (SELECT date_diff('day', MAX(s.InvoiceDate), $at) FROM sales s
          WHERE s.CustomerID = c.CustomerID AND s.InvoiceNo NOT LIKE 'C%') AS recency_days,
        (SELECT COUNT(DISTINCT s.InvoiceNo) FROM sales s
          WHERE s.CustomerID = c.CustomerID AND s.InvoiceNo NOT LIKE 'C%') AS frequency,
        (SELECT SUM(s.Quantity * CAST(s.UnitPrice AS DECIMAL(12, 3))) FROM sales s
          WHERE s.CustomerID = c.CustomerID AND s.InvoiceNo NOT LIKE 'C%') AS monetary
    FROM customers c
)
SELECT
    r.CustomerID,
    r.recency_days,
    r.frequency,
    r.monetary,
    -- share of customers that this one beats, cut into five bands
    1 + FLOOR(5.0 * (SELECT COUNT(*) FROM rfm x WHERE x.recency_days > r.recency_days) / (SELECT COUNT(*) FROM rfm)) AS r_score,
    1 + FLOOR(5.0 * (SELECT COUNT(*) FROM rfm x WHERE x.frequency < r.frequency) / (SELECT COUNT(*) FROM rfm)) AS f_score,
    1 + FLOOR(5.0 * (SELECT COUNT(*) FROM rfm x WHERE x.monetary < r.monetary) / (SELECT COUNT(*) FROM rfm)) AS m_score
FROM rfm r
ORDER BY r.CustomerID
