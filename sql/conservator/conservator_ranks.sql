-- One row a conservator: how far their wards stand out together, allowing for how many they have.
-- key: conservator_id
WITH wards AS (
    SELECT
        conservator_id, coalesce(business, conservator, conservator_id) AS name, dollars_questioned,
        (rank - 0.5) / count(*) OVER () AS place,
        rank <= ceil(getvariable('review_budget') * count(*) OVER ()) AS is_in_queue
    FROM ranked JOIN assignments USING (entity_id)
    WHERE is_scored
),
odds AS (
    -- Two likelihood ratios of the wards' places: that some are victims, and that all are skimmed a little.
    -- Each averages 1 for an honest caseload of any size.
    SELECT
        conservator_id, min(name) AS name, count(*) AS wards, count(*) FILTER (is_in_queue) AS wards_in_queue,
        coalesce(sum(dollars_questioned) FILTER (is_in_queue), 0) AS dollars_questioned,
        sum(ln(0.75 + 0.25 * 0.2 * place ** -0.8)::DECIMAL(18, 9))::DOUBLE AS few,
        sum(ln(0.55 * place ** -0.45)::DECIMAL(18, 9))::DOUBLE AS many,
        greatest(few, many) + ln((1 + exp(-abs(few - many))) / 2) AS evidence
    FROM wards
    WHERE conservator_id IS NOT NULL
    GROUP BY conservator_id
)
SELECT
    conservator_id,
    name,
    row_number() OVER (ORDER BY evidence DESC, conservator_id) AS rank, -- 1 is looked at first, within the year.
    round(evidence, 4) AS score, -- The logarithm of the likelihood ratio. Below 0, the caseload looks ordinary.
    wards, -- Those who were scored.
    wards_in_queue, -- Within the review budget.
    dollars_questioned -- Over the wards in the queue.
FROM odds
