-- One row a person: how much time their ledger for the year really covers.
-- key: entity_id
WITH days AS (
    SELECT entity_id, day, day - lag(day) OVER (PARTITION BY entity_id ORDER BY period, day) AS gap
    FROM (SELECT DISTINCT entity_id, period, day FROM evidence_to_date WHERE period >= getvariable('year') - 1)
    QUALIFY period = getvariable('year')
),
paces AS (
    SELECT
        entity_id, min(day) AS first_day, max(day) AS last_day, count(*) AS active_days,
        median(gap) AS usual_gap,
        -- A person carried over from last year was on record from this one's first day.
        arg_min_null(gap, day) AS opening_gap
    FROM days
    GROUP BY entity_id
),
silences AS (
    -- Months without a row in a busy ledger are a report that is missing, not time without spending.
    SELECT entity_id, sum(gap) AS days_silent, count(*) AS silences
    FROM days JOIN paces USING (entity_id)
    WHERE day > first_day AND gap > greatest(92, 20 * usual_gap)
    GROUP BY entity_id
),
periods AS (
    SELECT entity_id, min(starts_on) AS period_start, max(ends_on) AS period_end
    FROM accountings
    WHERE period = getvariable('year') AND report_id IN (SELECT accounting_id FROM evidence)
    GROUP BY entity_id
),
spans AS (
    SELECT
        *,
        least(first_day, coalesce(period_start, make_date(getvariable('year'), 1, 1))) AS starts_on,
        greatest(last_day, coalesce(period_end, make_date(getvariable('year'), 12, 31))) AS ends_on,
        last_day - first_day - coalesce(days_silent, 0) AS span,
        CASE WHEN opening_gap <= greatest(92, 3 * usual_gap) THEN first_day - starts_on ELSE 0 END AS lead_in
    FROM paces LEFT JOIN silences USING (entity_id) LEFT JOIN periods USING (entity_id)
)
SELECT
    entity_id,
    first_day,
    last_day,
    least(
        ends_on - starts_on + 1,
        span + greatest(lead_in + 1, round(span / greatest(active_days - 1 - coalesce(silences, 0), 1)))
    )::INTEGER AS days_observed, -- First row to last, plus the usual gap between rows, less long silences.
    active_days,
    starts_on, -- The first day of the year's accountings, or of the year.
    ends_on, -- Their last.
    entity_id AS history_id -- Whose earlier years apply. A planted copy of a ledger takes its original's.
FROM spans
