-- Each transfer with the earlier ones from its sender to its receiver.
SELECT
    id, minute, is_wanted, sender, receiver, format, dollars, size,
    count(*) OVER earlier AS repeats,
    max(minute) OVER earlier AS last_repeat,
    sum(size::DOUBLE) OVER earlier AS repeated_size,
    lag(minute) OVER in_order AS previous,
    lead(minute) OVER in_order AS next
FROM edges
WINDOW
    in_order AS (PARTITION BY sender, receiver ORDER BY minute),
    earlier AS (PARTITION BY sender, receiver ORDER BY minute RANGE BETWEEN getvariable('span') PRECEDING AND 1 PRECEDING)
