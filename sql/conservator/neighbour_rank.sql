-- One row a person: the published neighbour rank, summed over the groups. A baseline, not the queue.
-- key: entity_id
WITH collected AS (
    SELECT entity_id, coalesce(sum(neighbour_rank::DECIMAL(18, 12)), 0)::DOUBLE AS collected_rank
    FROM time_on_record LEFT JOIN spending_by_group USING (entity_id)
    GROUP BY entity_id
)
SELECT
    entity_id,
    collected_rank, -- A group without spending adds 0.
    collected_rank > median(collected_rank) OVER () AS is_outlier -- Above the year's median.
FROM collected
