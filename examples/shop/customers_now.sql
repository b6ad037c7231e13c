/*
---
kind: dataset
features: [spend, recency]
description: The latest features of every customer, as a view for dashboards
---
*/
