-- One row a person: payments that look made up, by their day, their cents, and their size for the category.
WITH court AS NOT MATERIALIZED (
    -- Each band of size is about twice the one below.
    SELECT period, entity_id, day, cents, category, floor(1.5 * ln(cents))::INTEGER AS band
    FROM payments_to_date
    WHERE period >= getvariable('year') - 2 AND flow = 'spending' AND NOT is_ordered
        AND role NOT IN ('necessity', 'care_bill')
),
own_cells AS (
    SELECT entity_id AS history_id, category, band, count(*) FILTER (period < getvariable('year')) AS times_before
    FROM court
    GROUP BY entity_id, category, band
),
days AS (
    -- Against the weeks around it, as a court's number of wards changes.
    SELECT day, ln((2 + sum(count(*)) OVER weeks_around / 57) / (count(*) + 1)) AS quietness
    FROM court
    GROUP BY day
    WINDOW weeks_around AS (ORDER BY day RANGE BETWEEN INTERVAL 28 DAY PRECEDING AND INTERVAL 28 DAY FOLLOWING)
),
sums AS (
    SELECT cents, min(entity_id) AS payer, payer <> max(entity_id) AS has_other_payers, count(*) AS times
    FROM court
    GROUP BY cents
),
endings AS (
    SELECT cents % 100 AS ending, ln((0.01 * sum(sum(times)) OVER () + 1) / (sum(times) + 1)) AS rareness
    FROM sums
    GROUP BY ending
),
bands AS (
    -- How often a real sum is one that another ward paid too, and how often a random one would be.
    SELECT
        floor(1.5 * ln(cents))::INTEGER AS band,
        (coalesce(sum(times) FILTER (has_other_payers), 0) + 1) / (sum(times) + 2) AS real_shared,
        least((count(*) + 1) / (exp((band + 1) / 1.5) - exp(band / 1.5) + 1), real_shared) AS random_shared,
        ln(random_shared / real_shared) AS if_shared, ln((1 - random_shared) / (1 - real_shared)) AS if_alone
    FROM sums
    GROUP BY band
),
sizes AS (
    -- The wards who pay that size in that category, and how many would if size had nothing to do with category.
    SELECT category, band, in_category * in_band / in_all AS by_chance, coalesce(in_cell, 0) AS in_cell
    FROM (SELECT category, count(*) AS in_category FROM own_cells GROUP BY category) AS by_category
    CROSS JOIN (SELECT band, count(*) AS in_band, sum(count(*)) OVER () AS in_all FROM own_cells GROUP BY band) AS by_band
    LEFT JOIN (SELECT category, band, count(*) AS in_cell FROM own_cells GROUP BY ALL) AS by_cell USING (category, band)
),
habits AS (
    SELECT history_id, category, bit_or(1::BIGINT << least(band, 62)) AS own_bands,
        sum(band * times_before) / nullif(sum(times_before), 0) AS earlier_band
    FROM own_cells
    GROUP BY history_id, category
),
judged AS (
    SELECT
        entry, entity_id, history_id, has_past, day, cents, category, floor(1.5 * ln(cents))::INTEGER AS band,
        cents / 100 / means / years AS share
    FROM payments JOIN circumstances USING (entity_id)
    WHERE flow = 'spending' AND NOT is_ordered AND role NOT IN ('necessity', 'care_bill') AND is_scored
        AND coalesce(day <= died_by, true) AND (SELECT count(DISTINCT history_id) FROM habits) >= 20
),
marked AS (
    -- Each mark is the logarithm of how much likelier it is in a made-up payment than in a real one.
    SELECT
        entity_id, entry, cents, category, band, share, times,
        coalesce(quietness, 3) AS by_day,
        coalesce(has_other_payers OR payer <> history_id, false) AS is_shared,
        0.6 * (coalesce(rareness, 3) + coalesce(CASE WHEN is_shared THEN if_shared ELSE if_alone END, 0)) AS by_cents,
        coalesce(ln((by_chance + 0.7) / (in_cell - coalesce((own_bands >> least(band, 62)) & 1, 0) + 0.7)), 0) AS by_size,
        CASE
            WHEN NOT has_past THEN 0 WHEN earlier_band IS NULL THEN 1 ELSE 0.4 * least(abs(band - earlier_band), 3) - 0.7
        END AS by_past,
        by_day + by_cents + 0.7 * by_size + by_past AS oddness
    FROM judged
    LEFT JOIN days USING (day)
    LEFT JOIN endings ON ending = cents % 100
    LEFT JOIN sums USING (cents)
    LEFT JOIN bands USING (band)
    LEFT JOIN sizes USING (category, band)
    LEFT JOIN habits USING (history_id, category)
),
cells AS (
    -- The evidence that a quarter of the payments are made up.
    SELECT
        entity_id, category, sum(share::DECIMAL(18, 9)) AS share,
        sum(ln(0.75 + 0.25 * exp(oddness))::DECIMAL(18, 9)) AS evidence,
        sum(ln(0.3 + 0.7 * exp(oddness))::DECIMAL(18, 9)) AS cell_evidence,
        sum(ln(0.75 + 0.25 * exp(by_day))::DECIMAL(18, 9)) AS of_days,
        sum(ln(0.75 + 0.25 * exp(by_cents))::DECIMAL(18, 9)) AS of_cents,
        sum(ln(0.75 + 0.25 * exp(by_size))::DECIMAL(18, 9)) AS of_sizes,
        sum((marked.share / (1 + exp(2 - oddness)))::DECIMAL(18, 9)) AS doubted,
        max(oddness + 2 * ln(least(marked.share / 0.15, 1))) AS largest,
        sum(is_shared::INTEGER) AS shared, sum((is_shared::INTEGER * ln(coalesce(times, 1)))::DECIMAL(18, 9)) AS common,
        count(*) FILTER (oddness >= 1) AS odd, sum(cents) FILTER (oddness >= 1) AS odd_cents,
        count(*) FILTER (oddness >= 1 AND by_day > 0.7) AS quiet_days,
        count(*) FILTER (oddness >= 1 AND NOT is_shared) AS lone_sums,
        count(*) FILTER (oddness >= 1 AND by_size > 0.7) AS odd_sizes,
        list(entry) FILTER (oddness >= 1) AS entries
    FROM marked
    GROUP BY entity_id, category
),
evidences AS (
    SELECT
        entity_id, sum(evidence)::DOUBLE AS evidence, sum(doubted)::DOUBLE AS doubted,
        max(cell_evidence + 2 * ln(least(share / 0.1 + 1e-6, 1))) AS in_one_category, max(largest) AS in_one_payment,
        sum(of_days)::DOUBLE AS of_days, sum(of_cents)::DOUBLE AS of_cents, sum(of_sizes)::DOUBLE AS of_sizes,
        sum(shared) AS shared, sum(common)::DOUBLE AS common, coalesce(sum(odd_cents), 0) AS odd_cents,
        sum(odd) AS odd, sum(quiet_days) AS quiet_days, sum(lone_sums) AS lone_sums, sum(odd_sizes) AS odd_sizes,
        flatten(list(entries)) AS entries
    FROM cells
    GROUP BY entity_id
),
patterns AS (
    -- Real spending comes in bursts and repeats its own sums. Padding is scattered, even where its sums are real.
    SELECT
        entity_id, count(*) AS payments, count(DISTINCT day) AS days_used, count(DISTINCT cents) AS sums_used,
        0.72 * (max(day) - min(day) + 1) AS working_days, max(cents) / sum(cents) AS largest_part,
        sum(band) / count(*) AS mean_band, sum(band * band) / count(*) - mean_band ** 2 AS band_variance
    FROM judged
    GROUP BY entity_id
)
SELECT
    entity_id,
    'out_of_character' AS signal,
    round(sqrt(least(greatest(evidence, doubted * 10, 0), 16)) * sqrt(least(doubted / 0.08, 1)), 4) AS strength,
    round(odd_cents / 100) AS questioned,
    format('{:,} payment{} out of keeping with this ledger and with others: {} on days when few others paid, {} of sums '
        || 'that are rare in other ledgers, and {} of a size that is rare in their category', odd,
        CASE WHEN odd > 1 THEN 's' ELSE '' END, quiet_days, lone_sums, odd_sizes) AS facts,
    list_sort(entries) AS entries,
    round(doubted / 0.08, 4) AS excess,
    payments,
    round(evidence, 4) AS evidence, -- The logarithm of the likelihood ratio, by all marks together.
    round(in_one_category, 4) AS in_one_category, -- The same, for the oddest.
    round(in_one_payment, 4) AS in_one_payment, -- And for the oddest large payment.
    round(of_days, 4) AS of_days,
    round(of_cents, 4) AS of_cents,
    round(of_sizes, 4) AS of_sizes,
    round(days_used / payments, 4) AS days_a_payment,
    round(10 * ln(days_used / working_days / (1 - exp(-payments / working_days))), 4) AS scatter,
        -- 0 where the payments fall on as many days as random ones would, and less where they come in bursts.
    round(sums_used / payments, 4) AS sums_a_payment,
    round(shared / payments, 4) AS shared_sums, -- The part of the payments whose sum another ward paid too.
    round(common / payments, 4) AS common_sums, -- The same, weighed by how often that sum is paid.
    round(mean_band / 1.5 - 8, 4) AS usual_size, -- The logarithm of the usual payment; 0 is about $40.
    round(sqrt(greatest(band_variance, 0)) / 1.5, 4) AS range_of_sizes,
    round(largest_part, 4) AS largest_payment -- Its part of the total.
FROM evidences JOIN patterns USING (entity_id)
