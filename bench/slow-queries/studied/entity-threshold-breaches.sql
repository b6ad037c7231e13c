-- How often and how recently an entity breached the f15 limit, and whether f16 or f17 ever ran low
with ids as (select id from snapshots group by id)

select
    ids.id
    , (select count(*) from snapshots s where s.id = ids.id and s.f15 > 900) as f15_breaches
    , (select date_diff('day', max(s.ts), $at) from snapshots s where s.id = ids.id and s.f15 > 900) as days_since_f15_breach
    , exists (select * from snapshots s where s.id = ids.id and s.f16 < 50) as f16_ever_low
    , exists (select * from snapshots s where s.id = ids.id and s.f17 < 50) as f17_ever_low
from ids
