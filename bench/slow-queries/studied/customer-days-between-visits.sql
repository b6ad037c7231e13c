-- Average and longest gap in days between a customer's shopping days
SELECT CustomerID, AVG(gap) AS avg_gap_days, MAX(gap) AS max_gap_days
FROM (
  SELECT cur.CustomerID,
         CAST(cur.InvoiceDate AS DATE) AS visit_day,
         CAST(cur.InvoiceDate AS DATE) - MAX(CAST(prev.InvoiceDate AS DATE)) AS gap
  FROM sales cur
  -- everything the customer bought on an earlier day
  LEFT JOIN sales prev
    ON prev.CustomerID = cur.CustomerID
   AND CAST(prev.InvoiceDate AS DATE) < CAST(cur.InvoiceDate AS DATE)
  WHERE cur.CustomerID IS NOT NULL
  GROUP BY cur.CustomerID, CAST(cur.InvoiceDate AS DATE)
) gaps
GROUP BY CustomerID
