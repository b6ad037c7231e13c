-- Average f4 of each entity in each quarter of 2024, and the last quarter against the whole year
SELECT yr.id,
       q1.avg_f4 AS f4_q1,
       q2.avg_f4 AS f4_q2,
       q3.avg_f4 AS f4_q3,
       q4.avg_f4 AS f4_q4,
       q4.avg_f4 / NULLIF(yr.avg_f4, 0) AS f4_q4_vs_year
FROM (SELECT id, AVG(f4) AS avg_f4 FROM snapshots WHERE YEAR(ts) = 2024 GROUP BY id) yr
LEFT JOIN (SELECT id, AVG(f4) AS avg_f4 FROM snapshots
           WHERE strftime(ts, '%Y-%m') IN ('2024-01', '2024-02', '2024-03') GROUP BY id) q1 ON q1.id = yr.id
LEFT JOIN (SELECT id, AVG(f4) AS avg_f4 FROM snapshots
           WHERE strftime(ts, '%Y-%m') IN ('2024-04', '2024-05', '2024-06') GROUP BY id) q2 ON q2.id = yr.id
LEFT JOIN (SELECT id, AVG(f4) AS avg_f4 FROM snapshots
           WHERE strftime(ts, '%Y-%m') IN ('2024-07', '2024-08', '2024-09') GROUP BY id) q3 ON q3.id = yr.id
LEFT JOIN (SELECT id, AVG(f4) AS avg_f4 FROM snapshots
           WHERE strftime(ts, '%Y-%m') IN ('2024-10', '2024-11', '2024-12') GROUP BY id) q4 ON q4.id = yr.id
