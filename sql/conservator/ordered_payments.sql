-- One row a payment that is ticked as ordered by the court, or that an order covers.
-- key: entity_id, source, line
WITH orders AS (
    SELECT
        CaseFileId AS entity_id, OrderedOn AS ordered_on, Allows AS allows, ApprovedAmount AS approved,
        row_number() OVER (ORDER BY CaseFileId, OrderedOn, Allows, ApprovedAmount) AS number,
        lower(coalesce(Allows, '')) AS words,
        regexp_matches(words, 'caregiv|month|allowance|support|\brent\b|salary|wage') AS is_monthly,
        CASE
            WHEN regexp_matches(words, 'gift|donat') THEN 'gift'
            WHEN regexp_matches(words, '\btrust\b') THEN 'trust'
        END AS for_role
    FROM raw_orders
    WHERE NOT regexp_matches(words, '\b(sale|sell|dispos)')
),
candidates AS (
    SELECT
        entity_id, source, line, number, ordered_on, allows, approved, amount,
        CASE WHEN is_monthly THEN date_trunc('month', day) END AS month,
        row_number() OVER (ORDER BY abs(amount - approved), NOT court_ordered, day, amount, category, source, line)
            AS closeness
    FROM evidence_to_date JOIN orders USING (entity_id)
    WHERE period >= getvariable('year') - 3 AND flow IN ('spending', 'transfer_out') AND amount > 0
        -- A court may approve a payment afterwards. Without a tick, only the very sum shows that an order is meant.
        AND day >= ordered_on - CASE WHEN court_ordered THEN 90 ELSE 0 END
        AND (is_monthly OR day <= ordered_on + 365)
        AND (court_ordered OR amount BETWEEN 0.95 * approved AND 1.05 * approved)
        AND (words = '' OR for_role IS NOT DISTINCT FROM CASE WHEN role IN ('gift', 'trust') THEN role END)
),
covered AS (
    -- An order is spent once its sum is paid, or a month's sum each month.
    FROM candidates
    QUALIFY approved IS NULL OR sum(amount) OVER (PARTITION BY number, month ORDER BY closeness) <= 1.1 * approved
),
matched AS (FROM covered QUALIFY row_number() OVER (PARTITION BY source, line ORDER BY closeness, number) = 1)
SELECT
    entity_id,
    day,
    evidence.amount,
    category,
    coalesce(payee, description) AS payee,
    court_ordered AS is_ticked,
    CASE
        WHEN ordered_on IS NOT NULL THEN 'ordered'
        WHEN EXISTS (FROM raw_orders) THEN 'no order found'
        ELSE 'to be checked'
    END AS status, -- `ordered`, `no order found`, or `to be checked` where there is no table of orders.
    ordered_on,
    allows,
    approved,
    source,
    line
FROM evidence LEFT JOIN matched USING (entity_id, source, line)
WHERE flow IN ('spending', 'transfer_out') AND evidence.amount > 0 AND (court_ordered OR ordered_on IS NOT NULL)
