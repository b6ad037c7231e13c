-- Level, range and trend of f13 and f14 over the last six months
SELECT DISTINCT
    id,
    AVG(f13) OVER (PARTITION BY id) AS f13_mean_6m,
    MAX(f13) OVER (PARTITION BY id) - MIN(f13) OVER (PARTITION BY id) AS f13_range_6m,
    MEDIAN(f14) OVER (PARTITION BY id) AS f14_median_6m,
    LAST_VALUE(f14) OVER (PARTITION BY id ORDER BY ts ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
      - FIRST_VALUE(f14) OVER (PARTITION BY id ORDER BY ts) AS f14_trend_6m
FROM snapshots
WHERE ts >= $at - INTERVAL '6 months'
