-- One row a person and slice of their spending, cut in the ways that an auditor would cut it. Slices overlap.
-- key: entity_id, signal, subject
WITH spent AS (
    SELECT
        entry, entity_id, day, cents, category, role, payee_id, amended, means,
        role NOT IN ('necessity', 'care_bill') AS is_open,
        role NOT IN ('necessity', 'care_bill', 'home_bill', 'bill', 'fee') AS is_free,
        is_free AND cents >= 3 * means AS is_large,
        day BETWEEN settled_in_care AND in_care_until AS is_in_care
    FROM payments JOIN circumstances USING (entity_id)
    -- What follows a death is judged by other rules.
    WHERE flow = 'spending' AND NOT is_ordered AND coalesce(day <= died_by, true)
),
large AS (
    -- An odd sum that is paid about monthly is an instalment, not a purchase.
    FROM spent
    WHERE is_large
    WINDOW same_sum AS (PARTITION BY entity_id, category, cents)
    QUALIFY role = 'cash' OR cents % 5000 = 0 OR count(*) OVER same_sum < 3
        OR count(DISTINCT date_trunc('month', day)) OVER same_sum < 0.75 * count(*) OVER same_sum
),
repeats AS (
    -- Equal sums of cash and other round sums are a habit, not a bill.
    SELECT
        entry, entity_id, cents, category,
        CASE WHEN coalesce(payee_id = lag(payee_id) OVER same_sum, true) THEN day - lag(day) OVER same_sum END AS gap
    FROM spent SEMI JOIN (
        SELECT entity_id, cents FROM spent GROUP BY ALL HAVING count(*) > 1
    ) AS sums USING (entity_id, cents)
    WHERE NOT amended AND role <> 'cash' AND (cents % 5000 <> 0 OR role LIKE '%bill')
    WINDOW same_sum AS (PARTITION BY entity_id, category, cents ORDER BY day, entry)
),
twins AS (
    -- What is paid twice nearly every time, on its fixed days, is two policies or two instalments.
    SELECT repeats.*, times
    FROM repeats JOIN (
        SELECT entity_id, category, cents, count(*) AS times, count(*) FILTER (gap <= 14) AS soon
        FROM repeats
        GROUP BY entity_id, category, cents
        HAVING soon > 0 AND (times - soon < 3 OR soon < 0.75 * (times - soon)
            OR max(gap) FILTER (gap <= 14) - min(gap) > 3)
    ) AS sums USING (entity_id, category, cents)
    WHERE gap <= 14
),
transfers AS (
    SELECT entity_id, entry, day, cents
    FROM payments
    WHERE flow LIKE 'transfer%' AND role <> 'trust' AND NOT is_ordered
    QUALIFY flow = 'transfer_out' AND sum(cents) FILTER (flow = 'transfer_out') OVER (PARTITION BY entity_id)
        > 1.02 * coalesce(sum(cents) FILTER (flow = 'transfer_in') OVER (PARTITION BY entity_id), 0)
),
deposits AS (SELECT entity_id, day, cents FROM payments WHERE flow IN ('income', 'transfer_in')),
sliced AS (
    SELECT entry, entity_id, cents, category, CASE
        WHEN is_open THEN 'frequent_payments' ELSE 'necessities'
    END AS signal, 'for ' || category AS subject FROM spent WHERE role NOT IN ('fee', 'care_bill')
    UNION ALL
    SELECT entry, entity_id, cents, category, 'large_purchases',
        'of over 3% of a year''s means, with no court order on record, for ' || category
    FROM large
    UNION ALL
    SELECT entry, entity_id, cents, category, 'large_sums', 'of over 10% of a year''s means'
    FROM large WHERE cents >= 10 * means
    UNION ALL
    SELECT entry, entity_id, cents, category, 'cash', 'in cash, or for personal needs and sundries'
    FROM spent WHERE role = 'cash'
    UNION ALL
    SELECT entry, entity_id, cents, category, 'necessities', 'for necessities' FROM spent WHERE role = 'necessity'
    UNION ALL
    SELECT entry, entity_id, cents, category, 'fees', 'of fees' FROM spent WHERE role = 'fee'
    UNION ALL
    SELECT entry, entity_id, cents, category, 'gifts', 'of gifts and donations with no court order on record'
    FROM spent WHERE role = 'gift'
    UNION ALL
    SELECT entry, entity_id, cents, category, 'residence', 'for a home or a car while living in care'
    FROM spent WHERE role IN ('home', 'home_bill') AND is_in_care
    UNION ALL
    SELECT entry, entity_id, cents, category, 'spread',
        'of under 3% of a year''s means, apart from regular bills, necessities and the conservator''s fees'
    FROM spent WHERE is_free AND NOT is_large
    UNION ALL
    SELECT entry, entity_id, cents, category, 'round_amounts', 'in multiples of $' || step
    FROM spent JOIN (VALUES (5), (10), (50)) AS steps(step) ON cents % (100 * step) = 0
    WHERE is_free AND cents % 500 = 0
    UNION ALL
    SELECT entry, entity_id, cents, category, 'weekends', 'on weekends, apart from regular bills, necessities and the conservator''s fees'
    FROM spent WHERE is_free AND isodow(day) >= 6
    UNION ALL
    SELECT entry, entity_id, cents, category, 'double_billing',
        'for the same sum and category as another up to ' || days || ' days before'
    FROM twins JOIN (VALUES (5), (14)) AS spans(days) ON gap <= days
    WHERE days = 5 OR times <= 3
    UNION ALL
    SELECT entry, entity_id, cents, NULL, 'lost_transfers', CASE
        WHEN EXISTS (FROM deposits) THEN 'transferred out with no deposit of that sum within 10 days'
        ELSE 'transferred out, whose arrival a ledger of expenses alone cannot show'
    END
    FROM transfers
    WHERE NOT EXISTS (
        FROM deposits
        WHERE deposits.entity_id = transfers.entity_id AND deposits.cents = transfers.cents
            AND abs(deposits.day - transfers.day) <= 10
    )
),
totals AS (
    SELECT
        entity_id, signal, subject, count(*) AS payments, sum(cents) AS total, max(cents, 2) AS largest,
        list_unique(list(category) FILTER (signal IN ('residence', 'spread'))) AS categories,
        list(entry) AS entries
    FROM sliced
    GROUP BY entity_id, signal, subject
)
SELECT
    entity_id,
    signal,
    subject, -- Which payments, in words.
    payments,
    total / 100 AS dollars,
    CASE
        WHEN signal IN ('frequent_payments', 'necessities', 'spread', 'round_amounts', 'weekends')
            THEN total - largest[1] + coalesce(largest[2], 0)
        ELSE total
    END / 100 AS counted, -- The dollars that are compared. In a habit, the largest payment counts as the second does.
    categories, -- How many the slice spans, for `residence` and `spread`.
    list_sort(entries) AS entries, -- Its rows in `payments`.
    getvariable('year')::INTEGER AS period
FROM totals
