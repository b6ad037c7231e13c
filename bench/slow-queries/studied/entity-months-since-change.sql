-- Months for which f11 has held its current value
SELECT cur.id,
       cur.f11 AS f11_current,
       (SELECT COUNT(*)
          FROM snapshots x
         WHERE x.id = cur.id
           AND x.ts > COALESCE((SELECT MAX(y.ts) FROM snapshots y
                                 WHERE y.id = cur.id AND y.f11 <> cur.f11), TIMESTAMP '1900-01-01')) AS months_unchanged
  FROM snapshots cur
 WHERE cur.ts = (SELECT MAX(z.ts) FROM snapshots z WHERE z.id = cur.id)
