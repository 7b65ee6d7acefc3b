-- What the sender and the receiver of each transfer did in the day and in the window before it.
-- A transfer enters its accounts' totals just after its minute, and leaves them a day and a window later.
-- So each total is one running sum, back at zero when the next account begins, and a hub costs no more per row.
WITH legs AS (
    SELECT
        id, minute, is_wanted, sends, dollars, size,
        CASE WHEN sends THEN sender ELSE receiver END AS account,
        coalesce(minute - previous > getvariable('span'), true) AS opens_pair,
        coalesce(next - minute > getvariable('span'), true) AS closes_pair
    FROM pairs, (VALUES (true), (false)) AS ends (sends)
    WHERE sender <> receiver
),
events AS (
    SELECT
        id, sends, dollars, size, to_window, to_day,
        CASE to_window WHEN 1 THEN opens_pair::TINYINT WHEN -1 THEN -closes_pair::TINYINT ELSE 0::TINYINT END AS to_fan
    FROM legs, (
        VALUES (0, 0::TINYINT, 0::TINYINT), (1, 1::TINYINT, 1::TINYINT), (2 * 1440 + 1, 0::TINYINT, -1::TINYINT),
            (2 * getvariable('span') + 1, -1::TINYINT, 0::TINYINT)
    ) AS kinds (half_minutes_later, to_window, to_day)
    WHERE is_wanted OR half_minutes_later > 0
    ORDER BY account, (2 * minute + half_minutes_later)::INTEGER
),
totals AS (
    SELECT
        id, sends, to_window, to_day,
        sum(to_window::DOUBLE) OVER so_far AS transfers,
        sum(to_window::DOUBLE * sends::DOUBLE) OVER so_far AS sent,
        sum(to_day::DOUBLE) OVER so_far AS transfers_day,
        sum(to_fan::DOUBLE) OVER so_far AS fan,
        sum(to_fan::DOUBLE * sends::DOUBLE) OVER so_far AS fan_out,
        sum(to_window * dollars) OVER so_far AS usd,
        sum(to_window * dollars * sends::DOUBLE) OVER so_far AS usd_sent,
        sum(to_day * dollars * (NOT sends)::DOUBLE) OVER so_far AS usd_received_day,
        sum(to_window * size::DOUBLE) OVER so_far AS sizes
    FROM events
    WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)
)
SELECT
    id, sends,
    sent::INTEGER AS sent,
    (transfers - sent)::INTEGER AS received,
    transfers_day::INTEGER AS transfers_day,
    fan_out::INTEGER AS fan_out,
    (fan - fan_out)::INTEGER AS fan_in,
    usd_sent::FLOAT AS usd_sent,
    (usd - usd_sent)::FLOAT AS usd_received,
    usd_received_day::FLOAT AS usd_received_day,
    sizes / nullif(transfers, 0) AS usual_size
FROM totals
WHERE to_window = 0 AND to_day = 0
