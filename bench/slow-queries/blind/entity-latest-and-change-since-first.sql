-- Latest f0, f1 and f2 of each entity, and how far f0 and f1 have moved since its first snapshot
SELECT id, f0_latest, f1_latest, f2_latest,
       f0_latest - f0_first AS f0_change,
       f1_latest - f1_first AS f1_change
FROM (
    SELECT e.id,
           (SELECT f0 FROM snapshots s WHERE s.id = e.id ORDER BY ts DESC LIMIT 1) AS f0_latest,
           (SELECT f1 FROM snapshots s WHERE s.id = e.id ORDER BY ts DESC LIMIT 1) AS f1_latest,
           (SELECT f2 FROM snapshots s WHERE s.id = e.id ORDER BY ts DESC LIMIT 1) AS f2_latest,
           (SELECT f0 FROM snapshots s WHERE s.id = e.id ORDER BY ts LIMIT 1) AS f0_first,
           (SELECT f1 FROM snapshots s WHERE s.id = e.id ORDER BY ts LIMIT 1) AS f1_first
    FROM (SELECT DISTINCT id FROM snapshots) e
) t
