-- Highest revenue a country brought in over any 7 days ending on one of its trading days
SELECT Country, MAX(revenue_7d) AS peak_7d_revenue, AVG(revenue_7d) AS avg_7d_revenue
FROM (
    SELECT d.Country, d.sale_day,
           (SELECT SUM(Quantity * UnitPrice)
            FROM sales
            WHERE sales.Country = d.Country
              AND sales.InvoiceDate::DATE BETWEEN d.sale_day - 6 AND d.sale_day) AS revenue_7d
    FROM (SELECT DISTINCT Country, InvoiceDate::DATE AS sale_day FROM sales) d
) t
GROUP BY Country
