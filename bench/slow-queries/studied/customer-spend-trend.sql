-- Customer spend in each of the last three 30-day periods
SELECT base.CustomerID,
       IFNULL(p1.spend, 0) AS spend_0_30,
       IFNULL(p2.spend, 0) AS spend_30_60,
       IFNULL(p3.spend, 0) AS spend_60_90,
       IFNULL(p1.spend, 0) - IFNULL(p2.spend, 0) AS spend_change
FROM (SELECT CustomerID FROM sales WHERE CustomerID IS NOT NULL GROUP BY CustomerID) base
LEFT JOIN (SELECT CustomerID, SUM(Quantity * UnitPrice) AS spend FROM sales
           WHERE DATE_DIFF('day', InvoiceDate, $at) <= 30 GROUP BY CustomerID) p1
       ON base.CustomerID = p1.CustomerID
LEFT JOIN (SELECT CustomerID, SUM(Quantity * UnitPrice) AS spend FROM sales
           WHERE DATE_DIFF('day', InvoiceDate, $at) BETWEEN 31 AND 60 GROUP BY CustomerID) p2
       ON base.CustomerID = p2.CustomerID
LEFT JOIN (SELECT CustomerID, SUM(Quantity * UnitPrice) AS spend FROM sales
           WHERE DATE_DIFF('day', InvoiceDate, $at) BETWEEN 61 AND 90 GROUP BY CustomerID) p3
       ON base.CustomerID = p3.CustomerID
