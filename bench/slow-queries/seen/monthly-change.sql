-- The mean change from one snapshot to the next, with a subquery for each previous value.
select s.id,
  avg(abs(s.f0 - (select p.f0 from snapshots p where p.id = s.id and p.ts < s.ts order by p.ts desc limit 1))) as f0_change,
  avg(abs(s.f1 - (select p.f1 from snapshots p where p.id = s.id and p.ts < s.ts order by p.ts desc limit 1))) as f1_change
from snapshots s
group by s.id
