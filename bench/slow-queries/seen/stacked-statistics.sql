-- Means of four features, stacked with UNION ALL and then turned back into columns.
select id,
  max(case when feature = 'f0' then mean end) as f0_mean, max(case when feature = 'f1' then mean end) as f1_mean,
  max(case when feature = 'f2' then mean end) as f2_mean, max(case when feature = 'f3' then mean end) as f3_mean
from (
  select id, 'f0' as feature, avg(f0) as mean from snapshots group by id
  union all select id, 'f1', avg(f1) from snapshots group by id
  union all select id, 'f2', avg(f2) from snapshots group by id
  union all select id, 'f3', avg(f3) from snapshots where ts >= $at - interval '6' month group by id) stacked
group by id
