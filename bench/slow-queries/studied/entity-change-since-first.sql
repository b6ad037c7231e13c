-- Change in f0 and f10 between an entity's first and latest snapshot, and its tenure
with oldest as (
  select * from (select *, row_number() over (partition by id order by ts) as rn from snapshots) where rn = 1
),
newest as (
  select * from (select *, row_number() over (partition by id order by ts desc) as rn from snapshots) where rn = 1
)
select newest.id,
  newest.f0 - oldest.f0 as f0_change,
  newest.f10 - oldest.f10 as f10_change,
  date_diff('month', oldest.ts, newest.ts) as tenure_months
from newest
join oldest on oldest.id = newest.id
