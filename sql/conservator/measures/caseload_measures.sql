-- One row a person whose conservator's wards, taken together, pay more in some slice than other caseloads do.
WITH wards AS (
    SELECT
        entity_id, conservator_id, care_share >= 0.5 AS in_care, means * years AS means_now,
        past_means * past_years AS means_before, spendings, past_spendings
    FROM circumstances JOIN assignments USING (entity_id)
    WHERE is_scored AND conservator_id IS NOT NULL
    QUALIFY count(*) OVER (PARTITION BY conservator_id) >= 3
),
slices AS (
    -- Those that many use. A payee or category of one caseload alone is for the payee measures.
    SELECT signal, subject
    FROM spending_slices JOIN wards USING (entity_id)
    WHERE (SELECT count(DISTINCT conservator_id) FROM wards) >= 4
    GROUP BY signal, subject
    QUALIFY count(*) >= 3 AND row_number() OVER (ORDER BY count(*) DESC, signal, subject) <= 100
),
earlier AS (
    SELECT entity_id, signal, subject, sum(counted::DECIMAL(28, 2))::DOUBLE AS counted_before,
        sum(payments) AS payments_before
    FROM spending_slices_to_date SEMI JOIN wards USING (entity_id)
    WHERE period BETWEEN getvariable('year') - 2 AND getvariable('year') - 1
    GROUP BY entity_id, signal, subject
),
shares AS (
    SELECT
        entity_id, conservator_id, in_care, signal, subject, means_now, coalesce(counted, 0) / means_now AS share,
        -- A rise counts in dollars and in the slice's part of all payments, as a thin skim shows in both.
        share - coalesce(counted_before, 0) / means_before + CASE WHEN means_before > 0 THEN 0.4 * (
            coalesce(payments, 0) / greatest(spendings, 1) - coalesce(payments_before, 0) / greatest(past_spendings, 1)
        ) END AS rise
    FROM wards CROSS JOIN slices
    LEFT JOIN spending_slices USING (entity_id, signal, subject)
    LEFT JOIN earlier USING (entity_id, signal, subject)
),
places AS (
    -- Places among like wards, so that one lavish ward cannot speak for a caseload.
    SELECT
        *,
        median(share) OVER peers AS usual_share,
        (rank() OVER (peers ORDER BY share) + count(*) OVER (peers ORDER BY share)) / 2 / (count(*) OVER peers + 1) AS place,
        CASE WHEN rise IS NOT NULL THEN (rank() OVER (peers ORDER BY rise) + count(*) OVER (peers ORDER BY rise)) / 2
            / (count(rise) OVER peers + 1) END AS rise_place
    FROM shares
    WINDOW peers AS (PARTITION BY signal, subject, in_care)
),
caseloads AS (
    -- A place has a standard deviation of 0.29.
    SELECT
        conservator_id, signal, subject, count(*) AS wards, count(*) FILTER (share > usual_share) AS above,
        avg(least(share - usual_share, 0.1)::DECIMAL(9, 6)) AS excess,
        sum((place - 0.5)::DECIMAL(9, 6))::DOUBLE / 0.29 / sqrt(count(*)) AS level,
        sum((rise_place - 0.5)::DECIMAL(9, 6))::DOUBLE / 0.29 / sqrt(count(rise)) AS growth
    FROM places
    GROUP BY conservator_id, signal, subject
),
strongest AS (
    -- Honest conservators differ in rates and habits, so a caseload is measured against how much the others differ.
    SELECT
        *,
        level / greatest(1.48 * median(abs(level)) OVER slice, 1) AS high,
        growth / greatest(1.48 * median(abs(growth)) OVER slice, 1) AS rising,
        greatest(high, rising, (high + rising) / 1.6) AS surprise,
        least((surprise - 2) / 1.5, 1.3) * sqrt(least(greatest(excess, 0) / 0.025, 1)) AS degree
    FROM caseloads
    WINDOW slice AS (PARTITION BY signal, subject)
    QUALIFY degree > 0.2
),
chosen AS (
    FROM strongest QUALIFY row_number() OVER (PARTITION BY conservator_id ORDER BY degree DESC, surprise DESC, subject) = 1
)
SELECT
    entity_id,
    'caseload' AS signal,
    subject,
    round(chosen.degree * least(place / 0.8, 1), 4) AS degree, -- 1 is a caseload 3.5 standard deviations above the rest.
    round(dollars) - round(usual_share * means_now) AS questioned,
    round(usual_share * means_now) AS usual,
    format('{:,} payment{} {}, totalling ${:,.0f}. Similar people spend an estimated ${:,.0f}, and {} of this '
        || 'conservator''s {} wards spend more than similar people do', payments, CASE WHEN payments > 1 THEN 's' ELSE '' END,
        subject, round(dollars), usual, above, wards) AS facts,
    entries
FROM chosen JOIN places USING (conservator_id, signal, subject) JOIN spending_slices USING (entity_id, signal, subject)
WHERE share > usual_share AND questioned >= 25
