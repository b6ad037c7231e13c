-- Customers, orders, cancellations and guest orders per country
WITH metrics AS (
  SELECT Country, 'customers' AS metric, COUNT(DISTINCT CustomerID) AS val FROM sales GROUP BY Country
  UNION
  SELECT Country, 'orders', COUNT(DISTINCT InvoiceNo) FROM sales WHERE InvoiceNo NOT LIKE 'C%' GROUP BY Country
  UNION
  SELECT Country, 'cancellations', COUNT(DISTINCT InvoiceNo) FROM sales WHERE InvoiceNo LIKE 'C%' GROUP BY Country
  UNION
  SELECT Country, 'guest', COUNT(DISTINCT InvoiceNo) FROM sales WHERE CustomerID IS NULL GROUP BY Country
)
SELECT Country,
       MAX(CASE WHEN metric = 'customers' THEN val ELSE 0 END) AS n_customers,
       MAX(CASE WHEN metric = 'orders' THEN val ELSE 0 END) AS n_orders,
       MAX(CASE WHEN metric = 'cancellations' THEN val ELSE 0 END) AS n_cancellations,
       MAX(CASE WHEN metric = 'guest' THEN val ELSE 0 END) AS n_guest_orders
FROM metrics
GROUP BY Country
