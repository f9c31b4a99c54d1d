-- Time and code size for each commit, oldest first. Export with --label commit=...
-- Under LTO a file has two logs, and counts_after picks the one that speaks for its final size.
SELECT
    module.commit,
    count(*) AS modules,
    sum(time_ns) AS optimizer_time_ns,
    sum(backend_time_ns) AS backend_time_ns,
    sum(CASE WHEN counts_after THEN instructions_after - coalesce(imported_after, 0) END) AS instructions_after
FROM module
GROUP BY module.commit
ORDER BY min(start)
