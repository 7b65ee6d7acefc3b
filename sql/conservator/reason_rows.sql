-- One row a reason and a record behind it, from the ledger or another table. The amounts add up to its subtotal.
WITH cited AS (SELECT entity_id, position, entries, records FROM reasons JOIN signals USING (entity_id, signal)),
in_ledger AS (SELECT entity_id, position, unnest(entries) AS entry FROM cited),
elsewhere AS (SELECT entity_id, position, unnest(records) AS shown FROM cited)
SELECT
    in_ledger.entity_id,
    position,
    'ledger' AS record, -- The kind of row.
    evidence.day,
    concat_ws(', ', evidence.category, payee, description) AS description,
    amount::DECIMAL(18, 2) AS amount, -- Empty for a row that is shown for what it says.
    source,
    line
FROM in_ledger JOIN payments USING (entry) JOIN evidence USING (source, line)
UNION ALL
SELECT entity_id, position, shown.record, shown.day, shown.description, shown.amount::DECIMAL(18, 2), shown.source, shown.line
FROM elsewhere
ORDER BY ALL
