-- Share of a customer's purchase lines that are for a product they had bought before
Select CustomerID,
       Count(*) As purchase_lines,
       Avg(is_reorder) As reorder_share
From (
    Select s.*,
           Case When (Select Count(*)
                      From sales earlier
                      Where earlier.CustomerID = s.CustomerID
                        And earlier.StockCode = s.StockCode
                        And earlier.Quantity > 0
                        And earlier.InvoiceDate < s.InvoiceDate) > 0
                Then 1 Else 0 End As is_reorder
    From sales s
    Where s.Quantity > 0
) lines
Where CustomerID Is Not Null
Group By CustomerID
