-- Most recent f0, f1, f2 and f3 of each entity
SELECT e.id,
  (SELECT f0 FROM snapshots s WHERE s.id = e.id ORDER BY ts DESC LIMIT 1) AS f0_latest,
  (SELECT f1 FROM snapshots s WHERE s.id = e.id ORDER BY ts DESC LIMIT 1) AS f1_latest,
  (SELECT f2 FROM snapshots s WHERE s.id = e.id ORDER BY ts DESC LIMIT 1) AS f2_latest,
  (SELECT f3 FROM snapshots s WHERE s.id = e.id ORDER BY ts DESC LIMIT 1) AS f3_latest
FROM (SELECT DISTINCT id FROM snapshots) e
