-- The passes that took the most time, over every log.
SELECT name, stage, sum(runs) AS runs, sum(time_ns) AS time_ns
FROM pass
GROUP BY name, stage
ORDER BY time_ns DESC
LIMIT 20
