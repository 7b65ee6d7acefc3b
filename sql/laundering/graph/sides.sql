-- The one-offs into and out of each transfer's sender and receiver, summed up.
SELECT
    id, side,
    count(*)::INTEGER AS one_offs,
    sum(its_size::DOUBLE) / count(*) AS usual_size,
    count(CASE WHEN abs(its_size - size) <= 916 THEN 1 END)::INTEGER AS comparable, -- within a factor of 2.5
    max(its_size) AS largest_size,
    min(its_size) AS smallest_size,
    min(abs(its_size - size)) AS closest,
    min(age) AS latest,
    max(age) AS earliest
FROM neighbours
GROUP BY id, side
