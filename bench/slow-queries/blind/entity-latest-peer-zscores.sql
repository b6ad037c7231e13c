-- z-scores of each entity's latest f5 and f6 among all entities in the same month
select
    s.id,
    (s.f5 - (select avg(f5) from snapshots where ts = s.ts))
        / (select stddev(f5) from snapshots where ts = s.ts) as f5_z,
    (s.f6 - (select avg(f6) from snapshots where ts = s.ts))
        / (select stddev(f6) from snapshots where ts = s.ts) as f6_z,
    date_diff('month', s.ts, $at) as months_since_snapshot
from snapshots s
-- latest row only
where not exists (select 1 from snapshots later where later.id = s.id and later.ts > s.ts)
