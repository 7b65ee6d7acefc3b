-- One row a person and group: their spending beside that of a typical person of like means and residence.
-- key: entity_id, category_group
WITH people AS (
    SELECT
        entity_id, is_scored, days_observed, care_share >= 0.5 AS in_care,
        floor(
            (rank() OVER (PARTITION BY care_share >= 0.5 ORDER BY means) - 1)
            / count(*) OVER (PARTITION BY care_share >= 0.5)
            * least(10, ceil(count(*) OVER (PARTITION BY care_share >= 0.5) / 50))
        ) AS band
    FROM circumstances
),
common_groups AS (
    -- In any other group, the typical person spends nothing.
    SELECT in_care, band, category_group
    FROM people AS spenders JOIN spending_by_group USING (entity_id)
    WHERE is_scored
    GROUP BY in_care, band, category_group
    HAVING 2 * count(*) >= (
        SELECT count(*) FROM people
        WHERE people.is_scored AND people.in_care = spenders.in_care AND people.band = spenders.band
    )
),
typical AS (
    SELECT
        entity_id, category_group,
        days_observed * median(coalesce(dollars, 0)::DOUBLE / days_observed) FILTER (is_scored)
            OVER (PARTITION BY in_care, band, category_group) AS typical_dollars
    FROM people
    JOIN common_groups USING (in_care, band)
    LEFT JOIN spending_by_group USING (entity_id, category_group)
)
SELECT
    entity_id,
    category_group,
    coalesce(dollars, 0) AS dollars,
    coalesce(typical_dollars, 0)::DECIMAL(18, 2) AS typical_dollars -- The peers' median, over the same number of days.
FROM spending_by_group FULL JOIN typical USING (entity_id, category_group)
