-- The deepest fall from an entity's running peak, from a join of each snapshot to all before it.
select id, max(peak - f0) as deepest_fall
from (
  select a.id, a.ts, a.f0, max(b.f0) as peak
  from snapshots a join snapshots b on a.id = b.id and b.ts <= a.ts
  group by a.id, a.ts, a.f0) peaks
group by id
