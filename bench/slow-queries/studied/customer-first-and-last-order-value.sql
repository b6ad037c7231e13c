-- Value of what a customer bought at their first and at their latest purchase time
WITH purchases AS (
    SELECT *, Quantity * UnitPrice AS amount
    FROM sales
    WHERE CustomerID IS NOT NULL AND NOT starts_with(InvoiceNo, 'C')
),
first_order AS (
    SELECT CustomerID, SUM(amount) AS first_order_value
    FROM purchases p
    WHERE InvoiceDate = (SELECT MIN(InvoiceDate) FROM purchases WHERE CustomerID = p.CustomerID)
    GROUP BY CustomerID
),
last_order AS (
    SELECT CustomerID, SUM(amount) AS last_order_value
    FROM purchases p
    WHERE InvoiceDate = (SELECT MAX(InvoiceDate) FROM purchases WHERE CustomerID = p.CustomerID)
    GROUP BY CustomerID
)
SELECT CustomerID, first_order_value, last_order_value
FROM first_order
INNER JOIN last_order USING (CustomerID)
