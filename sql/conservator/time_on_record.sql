-- One row a person: how much of the year their ledger really covers.
-- key: entity_id
WITH days AS (
    SELECT entity_id, day, day - lag(day) OVER (PARTITION BY entity_id ORDER BY day) AS gap
    FROM (SELECT DISTINCT entity_id, day FROM evidence_to_date)
    QUALIFY year(day) = getvariable('year')
),
paces AS (
    SELECT
        entity_id, min(day) AS first_day, max(day) AS last_day, count(*) AS active_days,
        median(gap) AS usual_gap,
        -- A person carried over from last year was on record from its first day.
        coalesce(arg_min_null(gap, day) <= 366, false) AS has_last_year,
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
spans AS (
    SELECT
        *,
        last_day - first_day - coalesce(days_silent, 0) AS span,
        CASE WHEN has_last_year AND opening_gap <= greatest(92, 3 * usual_gap)
            THEN dayofyear(first_day) - 1 ELSE 0 END AS lead_in
    FROM paces LEFT JOIN silences USING (entity_id)
)
SELECT
    entity_id,
    first_day,
    last_day,
    least(
        dayofyear(make_date(getvariable('year'), 12, 31)),
        span + greatest(lead_in + 1, round(span / greatest(active_days - 1 - coalesce(silences, 0), 1)))
    )::INTEGER AS days_observed, -- First row to last, plus the usual gap between rows, less long silences.
    active_days
FROM spans
