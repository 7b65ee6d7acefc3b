-- One row a person and signal, where the ledger departs from what the court knows: income, death, care and orders.
WITH sources AS (
    SELECT
        CaseFileId AS entity_id, Kind AS kind, Payer AS payer, MonthlyAmount::DOUBLE AS monthly, StartsOn, EndsOn,
        coalesce(regexp_matches(PaidTo, '(?i)conservator|guardian|estate'), true) AS is_ours,
        avg((NOT is_ours)::INTEGER) OVER (PARTITION BY lower(Kind)) >= 0.25 AS is_often_paid_elsewhere,
        source, line
    FROM raw_income_sources ANTI JOIN contradictions USING (source, line)
),
receipts AS (
    SELECT entry, receipt.entity_id, cents, category, role, min(lower(coalesce(kind, payer, ''))) FILTER (is_ours) AS stream
    FROM payments AS receipt
    LEFT JOIN (SELECT DISTINCT entity_id, payee_id, payee FROM payees) AS payers USING (entity_id, payee_id)
    LEFT JOIN sources ON sources.entity_id = receipt.entity_id
        AND (lower(kind) = lower(category) OR lower(payer) = lower(payee))
    WHERE flow = 'income'
    GROUP BY entry, receipt.entity_id, cents, category, role
),
expected AS (
    SELECT
        entity_id, lower(coalesce(kind, payer, '')) AS stream, min(coalesce(kind, payer, 'known income')) AS name,
        round(sum(monthly::DECIMAL(18, 2)))::DOUBLE AS monthly, max(StartsOn) AS starts_on, min(EndsOn) AS ends_on,
        bool_or(is_often_paid_elsewhere) AS is_often_paid_elsewhere,
        list({'record': 'income source', 'day': NULL::DATE, 'amount': NULL::DOUBLE, 'source': source, 'line': line,
            'description': format('{}: ${:,.2f} a month', concat_ws(', ', kind, payer), sources.monthly)} ORDER BY line)
            AS records
    FROM sources
    WHERE is_ours
    GROUP BY entity_id, stream
),
received AS (
    SELECT entity_id, stream, round(sum(cents) / 100) AS paid, list(entry) AS entries FROM receipts GROUP BY ALL
),
other_income AS (
    -- A stream under another name may be the same money.
    SELECT entity_id AS other_id, count(*) AS times, sum(cents) / 100 AS dollars
    FROM receipts
    WHERE stream IS NULL
    GROUP BY entity_id, category
),
known_income AS (
    SELECT
        entity_id, 'known_income' AS signal, entries, records,
        greatest(first_day, starts_on) AS due_from, least(alive_until, ends_on) AS due_until,
        floor((due_until - due_from + 1 - greatest(last_day - first_day - days_observed, 0)) / 30.44) AS months,
        monthly * months - coalesce(paid, 0) AS questioned,
        questioned * CASE
            -- Some benefits commonly go straight to the facility, whatever the record says.
            WHEN paid IS NULL AND is_often_paid_elsewhere AND in_care_since IS NOT NULL THEN 0.02
            WHEN questioned < 1.5 * monthly THEN 0.5
            ELSE 1
        END AS weighed,
        format('{} of ${:,.0f} a month would be ${:,.0f} in the {:.0f} whole months from {} to {}, and ${:,.0f} came in',
            name, monthly, monthly * months, months, due_from, due_until, coalesce(paid, 0)) AS facts
    FROM expected
    JOIN circumstances USING (entity_id)
    JOIN assignments USING (entity_id)
    LEFT JOIN received USING (entity_id, stream)
    WHERE EXISTS (FROM payments WHERE flow = 'income') AND months >= 2 AND questioned >= 0.15 * monthly * months
),
unexplained_income AS (
    FROM known_income
    WHERE NOT EXISTS (
        FROM other_income WHERE other_id = entity_id AND times >= 0.7 * months AND dollars >= 0.7 * questioned
    )
),
after_death AS (
    -- The month's benefit, last bills, the funeral and the costs of settling the estate come after a death.
    SELECT
        entity_id, CASE WHEN flow = 'income' THEN 'income_after_death' ELSE 'spending_after_death' END AS signal,
        round(sum(cents) / 100) AS questioned, 2 * questioned AS weighed, list(entry) AS entries,
        format('{:,} {}{} from {} to {}, after the person''s death on {}', count(*),
            CASE WHEN flow = 'income' THEN 'benefit payment' ELSE 'payment' END,
            CASE WHEN count(*) > 1 THEN 's' ELSE '' END, min(day), max(day), died_on) AS facts,
        [{'record': 'case', 'day': died_on, 'description': 'Date of death', 'amount': NULL::DOUBLE,
            'source': assignments.source, 'line': assignments.line}] AS records
    FROM payments JOIN assignments USING (entity_id)
    WHERE NOT is_ordered AND day > died_on + CASE
        WHEN flow = 'income' THEN CASE WHEN role = 'regular_income' THEN 31 END
        WHEN flow <> 'spending' OR role = 'necessity'
            OR regexp_matches(category, '(?i)attorney|legal|lawyer|accountant|court|probate|apprais|bank') THEN NULL
        WHEN role IN ('bill', 'home_bill', 'care_bill', 'fee') THEN 90
        ELSE 7
    END
    GROUP BY entity_id, flow, died_on, assignments.source, assignments.line
),
care_bills AS (
    SELECT
        entity_id, round(facility_rate)::DOUBLE AS rate, round(sum(cents) / 100) AS paid, list(entry) AS entries,
        round((max(day) - min(day)) / 30.44) + 1 AS months,
        -- Three high bills count, though the year's other months dilute them.
        greatest(paid / months, max(cents, 3)[3] / 100) / rate AS times_rate,
        [{'record': 'case', 'day': NULL::DATE, 'amount': NULL::DOUBLE, 'source': assignments.source,
            'description': format('{}: ${:,.2f} a month', coalesce(facility, 'Facility rate'), facility_rate),
            'line': assignments.line}] AS records
    FROM payments JOIN assignments USING (entity_id)
    WHERE role = 'care_bill' AND flow = 'spending' AND facility_rate >= 1
    GROUP BY entity_id, facility, facility_rate, assignments.source, assignments.line
    HAVING count(*) >= 2
),
care_rate AS (
    -- Rates rise for everybody, and a higher level of care may add a fifth.
    SELECT
        entity_id, 'care_rate' AS signal, entries, records, paid - rate * months AS questioned,
        (times_rate / greatest(CASE WHEN count(*) OVER () >= 10 THEN median(times_rate) OVER () END, 1) - 1) / 0.3
            AS degree,
        format('care cost ${:,.0f} over {:.0f} months, where the rate on record of ${:,.0f} a month would be ${:,.0f}',
            paid, months, rate, rate * months) AS facts
    FROM care_bills
    QUALIFY degree > 0.3
),
ticks AS (
    -- With no table of orders a tick is taken on trust, except on cash and on payments to the conservator.
    SELECT
        entry, payments.entity_id, cents, status, CASE
            WHEN status = 'no order found' OR role = 'cash'
                OR role <> 'fee' AND relation IN ('name', 'business', 'address') THEN 'no_order'
            ELSE 'unchecked_order'
        END AS signal
    FROM payments JOIN ordered_payments USING (source, line)
    LEFT JOIN (SELECT DISTINCT entity_id, payee_id, relation FROM payees) AS related
        ON related.entity_id = payments.entity_id AND related.payee_id = payments.payee_id
    WHERE status <> 'ordered'
),
no_order AS (
    SELECT
        entity_id, signal, round(sum(cents) / 100) AS questioned, questioned AS weighed, list(entry) AS entries,
        format('{:,} payment{} marked as court-ordered, {}', count(*), CASE WHEN count(*) > 1 THEN 's' ELSE '' END,
            CASE WHEN status = 'no order found' THEN 'which no order on record covers'
                ELSE 'to be checked against the docket, as no orders were supplied' END) AS facts
    FROM ticks
    GROUP BY entity_id, signal, status
),
found AS (
    FROM unexplained_income UNION ALL BY NAME FROM after_death UNION ALL BY NAME FROM care_rate
    UNION ALL BY NAME FROM no_order
)
SELECT
    entity_id,
    signal,
    round(coalesce(found.degree, weighed / material), 4) AS degree, -- 1 is plainly material.
    questioned,
    facts,
    list_sort(entries) AS entries,
    records
FROM found JOIN circumstances USING (entity_id)
WHERE questioned >= 25
QUALIFY row_number() OVER (
    PARTITION BY entity_id, signal ORDER BY coalesce(found.degree, weighed / material) DESC, facts
) = 1
