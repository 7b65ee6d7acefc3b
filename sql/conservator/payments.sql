-- One row a payment or receipt as the measures see it. A refund cancels a payment of the same amount.
-- key: entry
WITH refunds AS (
    SELECT entity_id, category, flow, -amount AS amount, count(*) AS refunds
    FROM evidence
    WHERE evidence.amount < 0
    GROUP BY ALL
),
numbered AS (
    -- The evidence is stored in the order of its content.
    SELECT *, row_number() OVER () AS entry FROM evidence
),
cancelled AS (
    SELECT entry
    FROM numbered JOIN refunds USING (entity_id, category, flow, amount)
    QUALIFY row_number() OVER (PARTITION BY entity_id, category, flow, amount ORDER BY entry) <= refunds
)
SELECT
    entry, -- Its place in the year's evidence.
    kept.entity_id,
    kept.day,
    round(kept.amount * 100)::BIGINT AS cents,
    CASE WHEN kept.category = 'Uncategorised' THEN coalesce(payees.payee, kept.category) ELSE kept.category END
        AS category, -- The payee, where the row has no category.
    CASE
        WHEN role = 'ordinary' AND lower(payment_type) IN ('atm', 'cash') THEN 'cash' ELSE role
    END AS role, -- As in the evidence, but `cash` for an everyday payment that was made so.
    flow,
    status IS NOT NULL AS is_ordered, -- Listed in `ordered_payments`, and judged there.
    amended,
    lives_in_care,
    payee_id,
    period,
    kept.source,
    kept.line
FROM numbered AS kept
ANTI JOIN cancelled USING (entry)
LEFT JOIN payees ON payees.entity_id = kept.entity_id AND spelling = coalesce(kept.payee, description)
LEFT JOIN ordered_payments AS ordered ON ordered.source = kept.source AND ordered.line = kept.line
WHERE flow <> 'adjustment' AND kept.amount >= 0.005
