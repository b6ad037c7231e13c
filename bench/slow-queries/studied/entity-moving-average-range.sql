-- Highest and lowest three-month moving average of f12
select id, max(ma3) as f12_ma3_high, min(ma3) as f12_ma3_low
from (
    select a.id, a.ts, avg(b.f12) as ma3
    from snapshots as a
    join snapshots as b
      on a.id = b.id
     and b.ts between a.ts - interval 2 month and a.ts  -- this month and the two before
    group by a.id, a.ts
) as smoothed
group by id
