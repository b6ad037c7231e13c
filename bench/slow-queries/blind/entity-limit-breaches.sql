-- Risk flags: months in which f7, f8 or f9 was over 900, and whether any was in the last 3 months
WITH breaches AS (
    SELECT id, ts, 'f7' AS metric FROM snapshots WHERE f7 > 900
    UNION
    SELECT id, ts, 'f8' AS metric FROM snapshots WHERE f8 > 900
    UNION
    SELECT id, ts, 'f9' AS metric FROM snapshots WHERE f9 > 900
)
SELECT
    s.id,
    COUNT(DISTINCT s.ts) AS months_observed,
    COUNT(DISTINCT b.ts) AS months_in_breach,
    COUNT(DISTINCT b.metric) AS metrics_breached,
    MAX(CASE WHEN s.id IN (SELECT id FROM breaches WHERE ts >= $at - INTERVAL 3 MONTH) THEN 1 ELSE 0 END) AS breached_last_3m
FROM snapshots s
LEFT JOIN breaches b ON b.id = s.id
GROUP BY s.id
