-- One row a transfer: its label, and its time for forward evaluation. The features of the first window's
-- transfers are still filling, which tells their date, so they get no time and no model learns from them,
-- unless that would take over two thirds of the labelled or of the laundering transfers.
-- History starts on any day with twenty times the transfers of the week or window before it, so a stray early date
-- hides no start, and a gap in the files makes a new one.
WITH daily AS (
    SELECT
        "at"::DATE AS day,
        min("at") AS first_at,
        count(*) > 20 * coalesce(sum(count(*)) OVER (
            ORDER BY "at"::DATE RANGE BETWEEN to_days(greatest(getvariable('window_days'), 7)) PRECEDING
                AND INTERVAL 1 DAY PRECEDING
        ), 0) AS starts
    FROM evidence
    GROUP BY day
),
started AS (
    SELECT day, max(first_at) FILTER (starts) OVER (ORDER BY day) AS started_at FROM daily
),
marked AS (
    SELECT entity_id, label, "at", "at" < started_at + to_days(getvariable('window_days')) AS is_warm_up
    FROM evidence JOIN started ON day = "at"::DATE
),
spare AS (
    SELECT
        3 * count(label) FILTER (NOT is_warm_up) >= count(label)
        AND count(*) FILTER (label = 1 AND NOT is_warm_up) >= greatest(count(*) FILTER (label = 1) / 3, 30) AS has_enough
    FROM marked
)
SELECT
    entity_id,
    label, -- 1 for laundering, 0 for legitimate, null for new work.
    CASE WHEN NOT (is_warm_up AND (SELECT has_enough FROM spare)) THEN date_trunc('minute', "at") END AS time,
    is_warm_up -- Whether less than a window of history lies before it.
FROM marked
