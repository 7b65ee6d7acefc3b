-- One row a person and signal, for the conservator's time sheets.
WITH entries AS (
    SELECT
        CaseFileId AS entity_id, WorkedOn AS day, Hours::DECIMAL(18, 2) AS hours, (Hours * Rate)::DECIMAL(18, 2) AS billed,
        concat_ws(' ', coalesce(ConservatorId, conservator_id, 'of case ' || CaseFileId), WorkerId) AS worker,
        Task AS task, entry.source, entry.line
    FROM (FROM raw_fee_entries ANTI JOIN contradictions USING (source, line)) AS entry
    LEFT JOIN assignments ON entity_id = CaseFileId
    WHERE getvariable('year') - year(WorkedOn) BETWEEN 0 AND 2
),
days AS (
    SELECT
        worker, day, sum(hours) AS day_hours, count(DISTINCT entity_id) AS wards,
        -- Who dates most entries on one day of the week or month enters their time in batches.
        count(*) OVER (PARTITION BY worker) AS days_worked,
        count(*) OVER (PARTITION BY worker, least(dayofmonth(day), 28)) >= greatest(0.4 * days_worked, 2) AS is_monthly,
        count(*) OVER (PARTITION BY worker, isodow(day)) >= greatest(0.5 * days_worked, 4) AS is_weekly,
        CASE WHEN is_monthly THEN 250 WHEN is_weekly THEN 70 ELSE 18 END AS most_hours
    FROM entries
    GROUP BY worker, day
),
long_days AS (
    SELECT
        entity_id, 'hours' AS signal, worker, coalesce(round(sum(billed)), 0)::DOUBLE AS questioned,
        format('{:,.1f} hours were billed to this person on {} day{} on which one worker billed up to {:,.1f} hours in all',
            sum(hours), count(DISTINCT day), CASE WHEN count(DISTINCT day) > 1 THEN 's' ELSE '' END, max(day_hours)) AS facts,
        least(max(day_hours / most_hours) ** 2 * (0.3 + 0.1 * count(DISTINCT day)), 1.5) AS degree,
        list({'record': 'time entry', 'day': day, 'amount': billed::DOUBLE, 'source': source, 'line': line,
            'description': concat_ws(': ', task, format('{:.1f} of the worker''s {:.1f} hours that day, for {} wards', hours,
                day_hours, wards))} ORDER BY day, hours, task) AS records
    FROM entries JOIN days USING (worker, day) JOIN time_on_record USING (entity_id)
    WHERE day_hours > most_hours AND day BETWEEN starts_on AND ends_on
    GROUP BY entity_id, worker
),
time_billed AS (
    -- Fees are paid after the work, so the two months before count too.
    SELECT
        entity_id, round(coalesce(sum(billed) FILTER (day BETWEEN starts_on - 62 AND ends_on), 0))::DOUBLE AS earned,
        list({'record': 'time entry', 'day': day, 'amount': -billed::DOUBLE, 'source': source, 'line': line,
            'description': concat_ws(': ', task, format('{:.1f} hours', hours))} ORDER BY day, hours, task)
            FILTER (day BETWEEN starts_on - 62 AND ends_on) AS records
    FROM entries JOIN time_on_record USING (entity_id)
    GROUP BY entity_id
    HAVING count(billed) = count(*)
),
unearned AS (
    SELECT
        entity_id, 'fees_beyond_time' AS signal, round(sum(cents) / 100) - earned AS questioned,
        1.5 * questioned / material AS degree, list(entry) AS entries, records,
        format('the conservator''s fees came to ${:,.0f}, and the time entries for the period and the two months before to '
            || '${:,.0f}', round(sum(cents) / 100), earned) AS facts
    FROM payments JOIN time_billed USING (entity_id) JOIN circumstances USING (entity_id)
    WHERE role = 'fee' AND flow = 'spending' AND NOT is_ordered AND NOT regexp_matches(category, '(?i)\bother\b')
    GROUP BY entity_id, earned, records, material
    HAVING questioned >= greatest(0.1 * earned, 25)
),
found AS (FROM long_days UNION ALL BY NAME FROM unearned)
SELECT
    entity_id,
    signal,
    round(found.degree, 4)::DOUBLE AS degree, -- 1 is plainly material.
    questioned,
    facts,
    list_sort(entries) AS entries,
    records
FROM found
QUALIFY row_number() OVER (PARTITION BY entity_id, signal ORDER BY found.degree DESC, facts) = 1
