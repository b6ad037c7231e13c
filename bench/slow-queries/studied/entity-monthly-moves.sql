-- How often f4 rose or fell from one month to the next, and its biggest move
with pairs as (
    select this_month.id, this_month.f4 - last_month.f4 as delta
    from snapshots this_month
    left join snapshots last_month
        on last_month.id = this_month.id
        and date_diff('month', last_month.ts, this_month.ts) = 1
)
select id,
    sum(case when delta > 0 then 1 else 0 end) as f4_rises,
    sum(case when delta < 0 then 1 else 0 end) as f4_falls,
    max(abs(delta)) as f4_biggest_move
from pairs
group by id
