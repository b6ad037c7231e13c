-- Number of months in which the entity's f8 or f9 was above that month's 90th percentile
WITH flagged AS (
    SELECT s.*,
           s.f8 > (SELECT QUANTILE_CONT(p.f8, 0.9) FROM snapshots p WHERE p.ts = s.ts) AS f8_high,
           s.f9 > (SELECT QUANTILE_CONT(p.f9, 0.9) FROM snapshots p WHERE p.ts = s.ts) AS f9_high
    FROM snapshots s
    ORDER BY s.id, s.ts
)
SELECT id,
       SUM(f8_high::INT) AS f8_months_high,
       SUM(f9_high::INT) AS f9_months_high,
       COUNT(*) AS months_seen
FROM flagged
GROUP BY id
