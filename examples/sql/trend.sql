-- Time and code size for each commit, oldest first. Export with --label commit=...
-- Under LTO a file has two logs, and counts_after picks the one that speaks for its final size.
SELECT
    module.commit,
    count(*) AS modules,
    sum(time_ns) AS optimizer_time_ns,
    sum(backend_time_ns) AS backend_time_ns,
    sum(CASE WHEN counts_after THEN instructions_after - coalesce(imported_after, 0) END) AS instructions_after,
    -- The two times above are wall time. These leave out the waits for a processor, as reports do.
    sum(time_ns - coalesce(wait_ns, 0)) AS optimizer_cpu_time_ns,
    sum(backend_time_ns - coalesce(backend_wait_ns, 0)) AS backend_cpu_time_ns
-- The join matches nothing. It only supplies the columns, which exports of the first release lack.
FROM module NATURAL LEFT JOIN (SELECT '' AS id, 0 AS wait_ns, 0 AS backend_wait_ns) AS waits
GROUP BY module.commit
ORDER BY min(start)
