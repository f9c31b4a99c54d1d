-- The passes that took the most processor time, over every log. time_ns is wall time, with the waits.
SELECT name, stage, sum(runs) AS runs, sum(time_ns) AS time_ns, sum(time_ns - coalesce(wait_ns, 0)) AS cpu_time_ns
-- The join matches nothing. It only supplies the column, which exports of the first release lack.
FROM pass NATURAL LEFT JOIN (SELECT '' AS id, 0 AS wait_ns) AS waits
GROUP BY name, stage
ORDER BY cpu_time_ns DESC, name, stage
LIMIT 20
