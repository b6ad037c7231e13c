-- Largest fall of f7 from an earlier peak
SELECT a.id, MAX(b.f7 - a.f7) AS f7_max_drawdown
FROM snapshots a, snapshots b
WHERE a.id = b.id
  AND b.ts <= a.ts
GROUP BY a.id
