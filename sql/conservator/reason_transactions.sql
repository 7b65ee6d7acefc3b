-- One row a reason and a transaction of the year's ledger behind it.
WITH cited AS (
    SELECT entity_id, position, signal, dollars, is_absent, unnest(entries) AS entry
    FROM reasons JOIN signals USING (entity_id, signal)
)
SELECT
    cited.entity_id,
    position,
    signal,
    source,
    line,
    evidence.day,
    amount,
    evidence.category,
    description,
    (CASE WHEN is_absent THEN 0 ELSE dollars::DOUBLE * cents / sum(cents) OVER (PARTITION BY cited.entity_id, position) END)
        ::DECIMAL(18, 4) AS questioned -- The transaction's part of the reason's dollars, in proportion to its amount.
FROM cited JOIN payments USING (entry) JOIN evidence USING (source, line)
ORDER BY cited.entity_id, position, entry
