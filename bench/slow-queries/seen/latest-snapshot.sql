-- Each entity's latest values, as the row that has no later one.
select s.id, s.f0, s.f1, s.f2
from snapshots s
where not exists (select 1 from snapshots later where later.id = s.id and later.ts > s.ts)
