-- Size, value and dearest item of each invoice
SELECT DISTINCT
    InvoiceNo,
    COUNT(*) OVER (PARTITION BY InvoiceNo) AS n_lines,
    COUNT(DISTINCT StockCode) OVER (PARTITION BY InvoiceNo) AS n_products,
    SUM(Quantity * UnitPrice) OVER (PARTITION BY InvoiceNo) AS basket_value,
    MAX(UnitPrice) OVER (PARTITION BY InvoiceNo) AS max_unit_price
FROM sales
