-- Bytes, source bytes, time and memory for each commit, oldest first, as `passtat trend` gives them.
-- Export with --label commit=...
WITH steps AS (
    SELECT
        step.commit,
        min(start) AS start,
        sum(source_bytes) AS source_bytes,
        sum(cpu_time_ns + coalesce(link_cpu_time_ns, 0)) AS cpu_time_ns,
        max(peak_memory_bytes) AS peak_memory_bytes
    FROM step
    GROUP BY step.commit
),
-- Several objects may have an inline function, and a linker keeps the first.
copies AS (
    SELECT s.commit, s.bytes, row_number() OVER (PARTITION BY s.commit, s.symbol ORDER BY o.path) AS nth
    FROM symbol s JOIN output o ON s.id = o.id
    WHERE s.weak AND NOT o.linked
),
parts AS (
    SELECT section.commit, bytes FROM section WHERE loaded
    UNION ALL
    SELECT copies.commit, -bytes FROM copies WHERE nth > 1
),
sizes AS (SELECT parts.commit, sum(bytes) AS bytes FROM parts GROUP BY parts.commit)
SELECT steps.commit, bytes, source_bytes, cpu_time_ns, peak_memory_bytes
FROM steps LEFT JOIN sizes ON steps.commit = sizes.commit
ORDER BY start
