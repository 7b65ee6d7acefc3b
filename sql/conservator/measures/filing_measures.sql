-- One row a person whose accountings have stopped: one is later than nearly any that was filed, or two are missing.
WITH court AS (
    SELECT
        greatest(max(filed_on), (SELECT max(day) FROM evidence_to_date WHERE period >= getvariable('year') - 1)) AS today,
        greatest(1.2 * quantile_disc(filed_on - due_on, 0.99), 90) AS patience
    FROM accountings
),
listed AS (
    SELECT
        *,
        filed_on IS NOT NULL OR report_id IN (SELECT accounting_id FROM evidence_to_date WHERE accounting_id IS NOT NULL)
            OR report_id IN (SELECT report_id FROM balances) AS is_filed
    FROM accountings
),
unfiled AS (
    SELECT
        entity_id, due_on, period, source, line,
        format('the accounting for {} to {}, due on {},', starts_on, ends_on, due_on) AS which,
        format('Accounting for {} to {}, not filed', starts_on, ends_on) AS description
    FROM listed
    WHERE NOT is_filed AND EXISTS (FROM accountings WHERE filed_on IS NOT NULL)
    UNION ALL
    -- A court may list only what was filed. An open case then owes one a year after its last.
    SELECT
        entity_id, ends_on + 365 + 60, year(ends_on + 365), listed.source, listed.line,
        format('an accounting for the year after {}', ends_on),
        format('The case''s last accounting, for {} to {}', starts_on, ends_on)
    FROM listed JOIN assignments USING (entity_id)
    WHERE closed_on IS NULL AND assignments.source IS NOT NULL
    QUALIFY ends_on = max(ends_on) OVER (PARTITION BY entity_id) AND NOT is_final AND is_filed
),
overdue AS (
    SELECT *, today - due_on AS days_late, count(*) OVER (PARTITION BY entity_id) AS missing
    FROM unfiled, court
    WHERE due_on < today
),
last_balances AS (
    SELECT entity_id, sum(closing)::DOUBLE AS held
    FROM (FROM balances WHERE period <= getvariable('year') QUALIFY ends_on = max(ends_on) OVER (PARTITION BY entity_id))
    GROUP BY entity_id
)
SELECT
    entity_id,
    'no_accounting' AS signal,
    least(greatest(days_late / patience, missing / 2), 1.5)::DOUBLE AS degree, -- 1 is a fifth later than 99% of filings.
    0::DOUBLE AS questioned,
    format('{} had not been filed by {}', which, today)
        || coalesce(format('; the last balances on record came to ${:,.0f}', round(held)), '') AS facts,
    [{'record': 'accounting', 'day': due_on, 'description': description, 'amount': NULL::DOUBLE, 'source': source,
        'line': line}] AS records
FROM overdue LEFT JOIN last_balances USING (entity_id)
WHERE period = getvariable('year') AND (days_late > patience OR missing >= 2)
QUALIFY row_number() OVER (PARTITION BY entity_id ORDER BY due_on, which) = 1
