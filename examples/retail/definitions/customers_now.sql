/*
---
kind: dataset
features: [spend, refunds, net]
description: The latest features of every active customer
---
*/
