-- Last three months' mean of f5 and f6 against the entity's whole history
select h5.id,
       r5.m - h5.m as f5_shift,
       h5.sd as f5_volatility,
       r6.m - h6.m as f6_shift,
       h6.sd as f6_volatility
from (select id, avg(f5) m, stddev(f5) sd from snapshots group by id) h5
join (select id, avg(f6) m, stddev(f6) sd from snapshots group by id) h6 on h6.id = h5.id
left join (select id, avg(f5) m from snapshots where ts >= $at - interval 3 month group by id) r5 on r5.id = h5.id
left join (select id, avg(f6) m from snapshots where ts >= $at - interval 3 month group by id) r6 on r6.id = h5.id
order by 1
