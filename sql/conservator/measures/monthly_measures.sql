-- One row a person and signal, for what shows in the run of the months: what stopped, what rose, and what began.
WITH regular AS (
    SELECT false AS is_past, * FROM payments
    UNION ALL BY NAME
    SELECT true AS is_past, * FROM payments_to_date WHERE period = getvariable('year') - 1
),
months AS (
    SELECT
        entity_id, is_past, category, role, flow, date_trunc('month', day) AS month, sum(cents) / 100 AS dollars,
        min(day) AS first_paid, max(day) AS last_paid, list(entry) AS entries,
        max(entry) AS last_entry, bool_or(is_ordered) AS is_ordered
    FROM regular
    WHERE role = 'regular_income' AND flow = 'income' OR role LIKE '%bill' AND flow = 'spending'
    GROUP BY entity_id, is_past, category, role, flow, month
),
streams AS (
    SELECT
        entity_id, is_past, category, role, flow, sum(dollars::DECIMAL(28, 2))::DOUBLE AS total,
        min(first_paid) AS began, max(last_paid) AS ended, flatten(list(entries)) AS entries,
        arg_max(last_entry, month) AS last_entry, arg_max(dollars, month) AS last_month, bool_or(is_ordered) AS is_ordered,
        -- Income that is cut in spring must not set its own level.
        CASE WHEN count(*) >= CASE WHEN role IN ('regular_income', 'care_bill') THEN 2 ELSE 3 END
            AND count(*) >= 0.6 * (1 + datediff('month', began, ended))
        THEN greatest(median(dollars), CASE WHEN flow = 'income' THEN list_min(arg_min(dollars, month, 3)) END) END
            AS level
    FROM months
    GROUP BY entity_id, is_past, category, role, flow
),
carried AS (
    SELECT
        circumstances.entity_id, category, role, flow, level AS past_level, ended AS past_end,
        last_entry AS past_entry, entries AS past_entries, greatest(level, last_month) AS past_rate
    FROM streams JOIN circumstances ON history_id = streams.entity_id
    WHERE is_past AND level IS NOT NULL AND ended >= first_day - 65
),
due AS (
    SELECT
        entity_id, category, flow, coalesce(total, 0) AS paid, coalesce(entries, []) AS own_entries, past_entry,
        means, years, level, past_rate, past_entries, is_ordered,
        CASE WHEN flow = 'income' THEN greatest(level, past_level) ELSE coalesce(level, past_level) END AS monthly,
        least(began, CASE WHEN past_end IS NOT NULL THEN greatest(past_end + 30, first_day) END) AS due_from,
        -- A move into care ends the home's bills.
        least(alive_until, CASE WHEN role IN ('home_bill', 'bill') THEN settled_in_care - 60 END) AS due_until,
        floor((due_until - due_from - 4 - greatest(last_day - first_day - days_observed, 0)) / 30.44) + 1 AS months_due,
        round(monthly) * months_due - round(paid) AS short,
        greatest(floor((due_until - coalesce(ended, past_end) - 4) / 30.44), 0) AS months_silent,
        level IS NOT NULL AND past_level IS NULL AND (has_past OR began > first_day + 45) AS is_new
    FROM (FROM streams WHERE NOT is_past) AS own
    FULL JOIN carried USING (entity_id, category, role, flow)
    JOIN circumstances USING (entity_id)
    WHERE is_scored AND alive_until IS NOT NULL
),
shortfalls AS (
    SELECT
        *,
        sum(short::DECIMAL(28, 2)) FILTER (short >= 0.9 * monthly) OVER kind::DOUBLE AS all_short,
        -- A stream that takes over from another, as a new home's bill or a renamed benefit, makes up for it.
        coalesce(sum(paid::DECIMAL(28, 2)) FILTER (is_new AND short < 0.9 * monthly) OVER kind, 0)::DOUBLE AS made_up
    FROM due
    WINDOW kind AS (PARTITION BY entity_id, flow)
    QUALIFY row_number() OVER (kind ORDER BY short DESC, category) = 1
        AND short >= greatest(0.9 * monthly, 1) AND made_up < 0.6 * short
),
rises AS (
    -- Against last year's usual month, or its last where the bill had risen by then.
    SELECT
        *, round(paid * past_rate / level) AS usual, round(paid) - usual AS questioned, ln(level / past_rate) AS rise,
        questioned / means / years / 0.08 AS excess
    FROM due
    WHERE flow = 'spending' AND NOT is_ordered AND level > 1.1 * past_rate AND questioned >= 1
    QUALIFY row_number() OVER (PARTITION BY entity_id ORDER BY excess DESC, category) = 1
),
habits AS (
    -- For each payment: are those from it on more than their share of the time?
    SELECT
        entity_id, category, entry, day, cents, means, years,
        count(*) OVER own AS times,
        times - rank() OVER (own ORDER BY day) + 1 AS since,
        (last_day - day + 1) / (last_day - first_day + 2) AS part,
        CASE WHEN since > times * part AND since >= 4 THEN since * ln(since / times / part)
            + (times - since) * ln(greatest(times - since, 1) / times / (1 - part)) ELSE 0 END AS deviance
    FROM payments JOIN circumstances USING (entity_id)
    WHERE is_scored AND flow = 'spending' AND NOT is_ordered AND role IN ('ordinary', 'cash', 'home', 'gift', 'purchase')
    WINDOW own AS (PARTITION BY entity_id, category)
),
onsets AS (
    -- The best of many starts beats chance by about 2.
    SELECT
        entity_id, category, arg_max(day, (deviance, day)) AS onset, arg_max(part, (deviance, day)) AS onset_part,
        sqrt(2 * (max(deviance) - 2)) AS surprise
    FROM habits
    WHERE deviance > 2
    GROUP BY entity_id, category
),
new_habits AS (
    SELECT
        entity_id, category, onset, surprise, list(entry) FILTER (day >= onset) AS entries,
        round(sum(cents) FILTER (day >= onset) / 100) AS total,
        round(coalesce(sum(cents) FILTER (day < onset), 0) / 100 * onset_part / (1 - onset_part)) AS usual,
        greatest(total - usual, 0) / means / years / 0.08 AS excess,
        least(0.7 * surprise, 5) * sqrt(least(excess, 1.5)) AS strength
    FROM habits JOIN onsets USING (entity_id, category)
    GROUP BY entity_id, category, onset, onset_part, surprise, means, years
    QUALIFY row_number() OVER (PARTITION BY entity_id ORDER BY strength DESC, category) = 1
),
measures AS (
    SELECT
        entity_id, CASE WHEN flow = 'income' THEN 'missing_income' ELSE 'stopped_bills' END AS signal,
        category AS subject, short AS questioned, round(monthly) * months_due AS usual,
        (all_short - made_up) / means / years / 0.08 AS excess, short / monthly AS months, months_silent,
        least(months + least(months_silent, 1) + (flow = 'income')::INTEGER, 5) * sqrt(least(excess, 1.5)) AS strength,
        format('{} came to ${:,.0f} from {} to {}, where {:.0f} month{} at the usual ${:,.0f} would be ${:,.0f}',
            category, round(paid), due_from, greatest(due_until, due_from), months_due,
            CASE WHEN months_due > 1 THEN 's' ELSE '' END, round(monthly), usual) AS facts,
        own_entries AS entries, [past_entry] AS past_entries
    FROM shortfalls
    UNION ALL BY NAME
    SELECT
        entity_id, 'raised_bills' AS signal, category AS subject, questioned, usual, excess, 10 * rise AS surprise,
        least(12 * rise, 5) * sqrt(least(excess, 1.5)) AS strength,
        format('{} came to ${:,.0f}, usually ${:,.0f} a month. At the year before''s rate of ${:,.0f}, it would be ${:,.0f}',
            category, round(paid), round(level), round(past_rate), usual) AS facts,
        own_entries AS entries, past_entries
    FROM rises
    UNION ALL BY NAME
    SELECT
        entity_id, 'new_habit' AS signal, category AS subject, total - usual AS questioned, usual, excess, surprise,
        strength, entries,
        format('{:,} payments for {} from {} on, totalling ${:,.0f}, against ${:,.0f} at the pace before', len(entries),
            category, onset, total, usual) AS facts
    FROM new_habits
),
earlier_payments AS (
    SELECT
        cited.entity_id, signal,
        list({'record': 'earlier payment', 'day': day, 'description': format('{}: ${:,.2f}', category, cents / 100),
            'amount': NULL::DOUBLE, 'source': source, 'line': line} ORDER BY entry) AS records
    FROM payments_to_date JOIN (SELECT entity_id, signal, unnest(past_entries) AS entry FROM measures) AS cited USING (entry)
    WHERE period = getvariable('year') - 1
    GROUP BY cited.entity_id, signal
)
SELECT
    entity_id,
    signal,
    subject,
    round(strength, 4) AS strength,
    questioned,
    usual,
    facts,
    list_sort(entries) AS entries,
    records, -- Rows behind it that are not in the year's ledger.
    round(excess, 4) AS excess,
    round(months, 4) AS months, -- How many months' worth is missing.
    months_silent, -- Months since the last payment.
    round(surprise, 4) AS surprise -- Standard deviations of the change of pace or price.
FROM measures LEFT JOIN earlier_payments USING (entity_id, signal)
