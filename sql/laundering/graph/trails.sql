-- Where a transfer's money may have come from. Each step goes back over an earlier
-- one-off of the same payment format or of a like amount. A trail that reaches the receiver is a cycle.
WITH RECURSIVE steps AS (
    SELECT id, minute, format, size, far_end, account, minute AS reached, 0 AS hops, NULL::INTEGER AS gap
    FROM ends
    WHERE sends
    UNION ALL
    SELECT id, minute, format, size, far_end, other, its_minute, hops + 1, abs(its_size - size)
    FROM (
        FROM steps ANTI JOIN hub_spells ON hub = account AND minute > hub_after AND minute <= hub_until
        WHERE account <> far_end AND hops < getvariable('hops')
    )
    JOIN (FROM one_offs WHERE NOT is_outgoing)
        ON owner = account AND minute > one_off_after AND minute <= one_off_until
    WHERE its_minute < reached AND (its_format = format OR abs(its_size - size) <= getvariable('alike'))
    QUALIFY row_number() OVER (PARTITION BY id ORDER BY other <> far_end, abs(its_size - size), its_minute DESC, other)
        <= getvariable('followed')
)
SELECT
    id,
    max(hops) AS chain_hops,
    min(CASE WHEN hops = 1 THEN gap END) AS first_gap,
    min(CASE WHEN hops = 2 THEN gap END) AS second_gap,
    min(CASE WHEN hops = 3 THEN gap END) AS third_gap,
    min(CASE WHEN account = far_end THEN hops + 1 END) AS cycle_length
FROM steps
WHERE hops > 0
GROUP BY id
