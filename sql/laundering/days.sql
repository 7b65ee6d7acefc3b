-- One row a day with transfers. A thin tail is the last days, if each has under 5% of the labelled transfers of
-- the day on which the median one was made.
-- key: day
WITH counted AS (
    SELECT "at"::DATE AS day, count(*) AS transfers, count(label) AS labelled, count(*) FILTER (label = 1) AS laundering
    FROM evidence
    GROUP BY day
),
usual AS (
    SELECT min(labelled) AS usual_labelled
    FROM (
        SELECT labelled FROM counted
        QUALIFY sum(labelled) OVER (ORDER BY labelled) >= sum(labelled) OVER () / 2
    )
)
SELECT
    day, transfers, labelled, laundering,
    labelled > 0 AND max(labelled) OVER (ORDER BY day DESC) < 0.05 * usual_labelled AS is_thin_tail
FROM counted, usual
