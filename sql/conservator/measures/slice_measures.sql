-- One row a person and signal: the slice of their spending that lies furthest above their peers' and their own past.
WITH earlier AS (
    SELECT
        entity_id AS history_id, signal, subject, sum(counted::DECIMAL(28, 2))::DOUBLE AS past_counted,
        sum(payments)::BIGINT AS past_payments
    FROM spending_slices_to_date
    WHERE period BETWEEN getvariable('year') - 2 AND getvariable('year') - 1
    GROUP BY entity_id, signal, subject
),
compared AS (
    -- Logarithms of the share of means and of payments a year. A slice without a norm is one that nobody else uses.
    SELECT
        entity_id, signal, subject, payments, dollars, counted, categories, entries, means, past_means, years,
        has_past, spendings, past_spendings, past_payments, excesses, proportion, weight, peers,
        getvariable('trifling_share') AS no_share, getvariable('trifling_count') AS no_count,
        1 + (care_share >= 0.5)::INTEGER AS home,
        coalesce(list_dot_product(traits, share_slopes), ln(no_share)) AS peers_share,
        coalesce(list_dot_product(traits, rate_slopes), ln(no_count)) AS peers_rate,
        coalesce(share_spreads[home], 0.2) AS share_spread,
        greatest(rate_spreads[home], 0.8 * exp(-greatest(peers_rate, 1) / 2)) AS rate_spread,
        -- An earlier year may have been exploited too, so it excuses only so much above the peers.
        least(ln(coalesce(past_counted, 0) / past_years / past_means + no_share),
            CASE WHEN peers IS NOT NULL THEN peers_share + getvariable('excused') * share_spread END) AS share_before,
        least(ln(coalesce(past_payments, 0) / past_years + no_count),
            CASE WHEN peers IS NOT NULL THEN peers_rate + getvariable('excused') * rate_spread END) AS rate_before,
        CASE WHEN has_past THEN coalesce(
            list_dot_product(past_traits, past_share_slopes) + share_persistence * share_before, share_before
        ) END AS own_share,
        CASE WHEN has_past THEN coalesce(
            list_dot_product(past_traits, past_rate_slopes) + rate_persistence * rate_before, rate_before
        ) END AS own_rate,
        coalesce(past_share_spreads[home], 0.2) AS own_share_spread,
        greatest(past_rate_spreads[home], 0.8 * exp(-greatest(own_rate, 1) / 2)) AS own_rate_spread
    FROM spending_slices
    JOIN circumstances USING (entity_id)
    LEFT JOIN usual_spending USING (signal, subject)
    LEFT JOIN earlier USING (history_id, signal, subject)
    -- A few large bills for necessities are an illness.
    WHERE is_scored AND (signal <> 'necessities' OR payments >= 6)
),
surprises AS (
    SELECT
        *,
        -- Without peers, only what should hardly occur is judged without a past.
        has_peers OR NOT has_past AND signal IN (
            'gifts', 'residence', 'double_billing', 'lost_transfers', 'large_purchases'
        ) AS by_peers,
        sqrt(least(years, 1)) AS exposure,
        CASE WHEN by_peers THEN (ln(counted / years / means + no_share) - peers_share) / share_spread * exposure END
            AS above_peers,
        CASE WHEN by_peers THEN (ln(payments / years + no_count) - peers_rate) / rate_spread * exposure END
            AS oftener_than_peers,
        (ln(counted / years / past_means + no_share) - own_share) / own_share_spread * exposure AS above_past,
        (ln(payments / years + no_count) - own_rate) / own_rate_spread * exposure AS oftener_than_past,
        CASE WHEN by_peers THEN greatest(exp(peers_share) - no_share, 0) * means * years END AS for_peers,
        CASE WHEN has_past THEN greatest(exp(own_share) - no_share, 0) * past_means * years END AS for_past,
        coalesce(0.7 * for_past + 0.3 * for_peers, for_past, for_peers) AS usual,
        coalesce(0.6 * above_past + 0.4 * above_peers, above_past, above_peers) AS above,
        coalesce(0.6 * oftener_than_past + 0.4 * oftener_than_peers, oftener_than_past, oftener_than_peers) AS oftener,
        greatest(counted - usual, 0) / means / years AS excess
    FROM compared, (SELECT count(*) > 0 AS has_peers FROM usual_spending) AS court
    WHERE by_peers OR has_past
),
strengths AS (
    SELECT
        *,
        ln((coalesce(peers, 100) + 3) / (3 + coalesce(len(list_filter(excesses, lambda other: other >= excess)), 0)))
            AS rarity,
        0.55 * above + 0.45 * greatest(oftener, 0.7 * above) AS surprise,
        least(greatest(surprise, 0), 2 + rarity) * sqrt(least(excess / 0.08, 1.5)) AS strength,
        -- The slice's part in all payments, against the part that peers and the person's own past lead one to expect.
        0.4 / (1 + coalesce(past_spendings, 0) / 150) AS memory,
        weight + memory * coalesce(past_spendings, 0) AS known,
        (weight * proportion + memory * coalesce(past_payments, 0)) / known AS expected_part,
        (asin(sqrt(least(payments / greatest(spendings, 1), 1))) - asin(sqrt(least(expected_part, 1))))
            * 2 / sqrt(1 / greatest(spendings, 1) + 1 / known) AS larger_part
    FROM surprises
),
summed AS (
    SELECT
        entity_id, signal, arg_max(subject, (strength, above, subject)) AS subject,
        sum(least(greatest(above - 0.5, 0), 2)::DECIMAL(9, 4))::DOUBLE AS breadth,
        sum(least(greatest(oftener - 0.5, 0), 2)::DECIMAL(9, 4))::DOUBLE AS count_breadth,
        CASE WHEN bool_and(has_past) THEN count(*) FILTER (past_payments IS NULL) END AS newly_used,
        max(oftener) AS most_often,
        max(larger_part) FILTER (proportion IS NOT NULL) AS largest_part
    FROM strengths
    GROUP BY entity_id, signal
)
SELECT
    entity_id,
    signal,
    subject,
    round(strength, 4) AS strength, -- About standard deviations above the usual, less where few dollars are at stake.
    round(dollars) - round(usual) AS questioned, -- Dollars above the usual.
    round(usual) AS usual, -- Dollars that peers and the person's own past lead one to expect.
    format('{:,} payment{} {}, totalling ${:,.0f}', payments, CASE WHEN payments > 1 THEN 's' ELSE '' END, subject,
        round(dollars)) || CASE WHEN has_peers OR has_past THEN format('. {} an estimated ${:,.0f}', CASE
            WHEN NOT has_peers THEN 'At the pace of this person''s earlier years, it would be'
            WHEN has_past THEN 'Similar people with a similar past spend'
            ELSE 'Similar people spend'
        END, round(usual)) ELSE '' END AS facts, -- What a reason says.
    entries, -- The rows behind it in `payments`.
    round(above_peers, 4) AS above_peers, -- Standard deviations, in dollars.
    round(above, 4) AS above, -- Peers and past together.
    round(oftener, 4) AS oftener,
    round(most_often, 4) AS most_often, -- The same, in the slice where it is highest.
    round(above_past, 4) AS above_past, -- The same, allowing for the person's own past.
    round(oftener_than_peers, 4) AS oftener_than_peers, -- Standard deviations, in payments.
    round(oftener_than_past, 4) AS oftener_than_past,
    round(excess / 0.08, 4) AS excess, -- 1 is 8% of the person's means.
    round(rarity, 4) AS rarity, -- Minus the logarithm of the share of people with as large an excess.
    payments,
    categories,
    breadth, -- How many of the signal's slices are raised, in dollars.
    count_breadth, -- And in payments.
    newly_used, -- Slices that the person did not use before.
    round(largest_part, 4) AS larger_part -- Standard deviations, in a slice's part of all payments.
FROM strengths JOIN summed USING (entity_id, signal, subject)
