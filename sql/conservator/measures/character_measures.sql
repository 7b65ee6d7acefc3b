-- One row a person: payments that look made up, by their day, their cents, and their size for the category.
WITH both_sides AS (
    SELECT true AS is_judged, * FROM payments
    UNION ALL BY NAME
    SELECT false AS is_judged, * FROM payments_to_date WHERE getvariable('year') - period <= 2
),
open AS (
    -- Each band of size is about twice the one below.
    SELECT is_judged, period, entry, entity_id, day, cents, category, floor(1.5 * ln(cents))::INTEGER AS band
    FROM both_sides
    WHERE flow = 'spending' AND NOT is_ordered AND role NOT IN ('necessity', 'care_bill')
),
court AS (FROM open WHERE NOT is_judged),
everybody AS (SELECT count(*) AS all_rows, count(DISTINCT entity_id) AS people FROM court),
days AS (
    -- Against the weeks around it, as a court's number of wards changes.
    SELECT
        day, count(*) AS on_day,
        sum(count(*)) OVER (ORDER BY day RANGE BETWEEN INTERVAL 28 DAY PRECEDING AND INTERVAL 28 DAY FOLLOWING) / 57 AS daily
    FROM court
    GROUP BY day
),
endings AS (SELECT cents % 100 AS ending, count(*) AS with_ending FROM court GROUP BY ending),
sums AS (SELECT cents, band, count(DISTINCT entity_id) AS payers, min(entity_id) AS payer, count(*) AS times FROM court GROUP BY ALL),
bands AS (
    -- How often a real sum is one that another ward paid too, and how often a random one would be.
    SELECT
        band, sum(times) AS in_band, (coalesce(sum(times) FILTER (payers > 1), 0) + 1) / (sum(times) + 2) AS real_shared,
        least((count(*) + 1) / (exp((band + 1) / 1.5) - exp(band / 1.5) + 1), real_shared) AS random_shared
    FROM sums
    GROUP BY band
),
sizes AS (
    SELECT category, band, count(DISTINCT entity_id) AS in_cell, sum(in_cell) OVER (PARTITION BY category) AS in_category,
        sum(in_cell) OVER (PARTITION BY band) / sum(in_cell) OVER () AS band_share
    FROM court
    GROUP BY category, band
),
categories AS (SELECT DISTINCT category, in_category FROM sizes),
band_shares AS (SELECT DISTINCT band, band_share FROM sizes),
own_cells AS (SELECT DISTINCT entity_id AS history_id, category, band, true AS is_own FROM court),
habits AS (
    SELECT entity_id AS history_id, category, count(*) AS earlier, (sum(band) / count(*)) AS earlier_band
    FROM court
    WHERE period < getvariable('year')
    GROUP BY entity_id, category
),
marked AS (
    -- Each mark is the logarithm of how much likelier it is in a made-up payment than in a real one.
    SELECT
        entity_id, entry, cents, category, cents / 100 / means / years AS share,
        coalesce(ln((daily + 2) / (on_day + 1)), 3) AS by_day,
        ln((0.01 * all_rows + 1) / (coalesce(with_ending, 0) + 1)) AS by_ending,
        coalesce(payers > 1 OR payer <> history_id, false) AS is_shared,
        coalesce(CASE WHEN is_shared THEN ln(random_shared / real_shared)
            ELSE ln((1 - random_shared) / (1 - real_shared)) END, 0) AS by_sum,
        0.6 * (by_ending + by_sum) AS by_cents,
        ln((coalesce(band_share, 0.001) * in_category + 0.7) / (coalesce(in_cell, 0) - (is_own IS NOT NULL)::INTEGER + 0.7))
            AS by_size,
        CASE WHEN has_past THEN CASE WHEN earlier IS NULL THEN 1 ELSE 0.4 * least(abs(band - earlier_band), 3) - 0.7 END
            ELSE 0 END AS by_past,
        by_day + by_cents + 0.7 * coalesce(by_size, 0) + by_past AS oddness
    FROM open
    JOIN circumstances USING (entity_id)
    CROSS JOIN everybody
    LEFT JOIN days USING (day)
    LEFT JOIN endings ON ending = cents % 100
    LEFT JOIN sums USING (cents, band)
    LEFT JOIN bands USING (band)
    LEFT JOIN band_shares USING (band)
    LEFT JOIN categories USING (category)
    LEFT JOIN sizes USING (category, band, in_category, band_share)
    LEFT JOIN own_cells USING (history_id, category, band)
    LEFT JOIN habits USING (history_id, category)
    WHERE is_judged AND is_scored AND people >= 20 AND coalesce(day <= died_by, true)
),
cells AS (
    -- The evidence that a quarter of the payments are made up.
    SELECT
        entity_id, category, count(*) AS payments, sum(share::DECIMAL(18, 9)) AS share,
        sum(ln(0.75 + 0.25 * exp(oddness))::DECIMAL(18, 9)) AS evidence,
        sum(ln(0.3 + 0.7 * exp(oddness))::DECIMAL(18, 9)) AS cell_evidence,
        sum(ln(0.75 + 0.25 * exp(by_day))::DECIMAL(18, 9)) AS of_days,
        sum(ln(0.75 + 0.25 * exp(by_cents))::DECIMAL(18, 9)) AS of_cents,
        sum(ln(0.75 + 0.25 * exp(coalesce(by_size, 0)))::DECIMAL(18, 9)) AS of_sizes,
        sum((marked.share / (1 + exp(2 - oddness)))::DECIMAL(18, 9)) AS doubted,
        max(oddness + 2 * ln(least(marked.share / 0.15, 1))) AS largest,
        count(*) FILTER (oddness >= 1) AS odd, sum(cents) FILTER (oddness >= 1) AS odd_cents,
        count(*) FILTER (oddness >= 1 AND by_day > 0.7) AS quiet_days,
        count(*) FILTER (oddness >= 1 AND NOT is_shared) AS lone_sums,
        count(*) FILTER (oddness >= 1 AND by_size > 0.7) AS odd_sizes,
        list(entry) FILTER (oddness >= 1) AS entries
    FROM marked
    GROUP BY entity_id, category
)
SELECT
    entity_id,
    'out_of_character' AS signal,
    round(sqrt(least(greatest(sum(evidence), sum(doubted) * 10, 0), 16)) * sqrt(least(sum(doubted) / 0.08, 1)), 4) AS strength,
    coalesce(round(sum(odd_cents) / 100), 0) AS questioned,
    format('{:,} payment{} out of keeping with this ledger and with others: {} on days when few others paid, {} of sums '
        || 'that nobody else paid, and {} of a size that is rare in their category', sum(odd),
        CASE WHEN sum(odd) > 1 THEN 's' ELSE '' END, sum(quiet_days), sum(lone_sums), sum(odd_sizes)) AS facts,
    list_sort(flatten(list(entries))) AS entries,
    round(sum(doubted) / 0.08, 4)::DOUBLE AS excess,
    round(sum(evidence), 4)::DOUBLE AS evidence, -- The logarithm of the likelihood ratio, by all marks together.
    round(max(cell_evidence + 2 * ln(least(share / 0.1 + 1e-6, 1))), 4) AS in_one_category, -- The same, for the oddest.
    round(max(largest), 4) AS in_one_payment, -- And for the oddest large payment.
    round(sum(of_days), 4)::DOUBLE AS of_days,
    round(sum(of_cents), 4)::DOUBLE AS of_cents,
    round(sum(of_sizes), 4)::DOUBLE AS of_sizes
FROM cells
GROUP BY entity_id
