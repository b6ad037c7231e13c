-- how often f3 changed from one snapshot to the next, its mean absolute move and its worst drop
with with_prev_ts as (
    select cur.id, cur.ts, cur.f3,
           (select max(p.ts) from snapshots p where p.id = cur.id and p.ts < cur.ts) as prev_ts
    from snapshots cur
),
moves as (
    select w.id, w.ts, w.f3 - prev.f3 as delta
    from with_prev_ts w
    left join snapshots prev on prev.id = w.id and prev.ts = w.prev_ts
)
select id,
       sum(case when delta <> 0 then 1 else 0 end) as f3_changes,
       avg(abs(delta)) as f3_mean_abs_move,
       min(delta) as f3_worst_move
from moves
group by id
