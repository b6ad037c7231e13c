-- For each invoice, how many invoices the customer had before it and when the last one was
SELECT i.InvoiceNo,
       COUNT(DISTINCT h.InvoiceNo) AS prior_invoices,
       MAX(h.InvoiceDate) AS previous_invoice_at
FROM sales i
LEFT JOIN sales h
       ON h.CustomerID = i.CustomerID
      AND h.InvoiceDate < i.InvoiceDate
      AND h.InvoiceNo <> i.InvoiceNo
WHERE i.CustomerID IS NOT NULL
GROUP BY i.InvoiceNo
