-- When each account is a hub: it has more than `hub_transfers` transfers in the window. No search enters a hub.
WITH legs AS (
    SELECT unnest([sender, receiver]) AS account, minute FROM edges WHERE sender <> receiver
),
busy AS (
    SELECT
        account, minute,
        lag(minute, getvariable('hub_transfers')) OVER (PARTITION BY account ORDER BY minute) + getvariable('span')
            AS hub_until
    FROM legs
    WHERE account IN (SELECT account FROM legs GROUP BY account HAVING count(*) > getvariable('hub_transfers'))
    QUALIFY hub_until > minute
),
marked AS (
    SELECT
        account, minute, max(hub_until) AS hub_until,
        coalesce(minute > lag(max(hub_until)) OVER (PARTITION BY account ORDER BY minute), true) AS opens
    FROM busy
    GROUP BY account, minute
),
numbered AS (
    SELECT *, sum(opens::INTEGER) OVER (PARTITION BY account ORDER BY minute) AS spell FROM marked
)
SELECT account AS hub, min(minute) AS hub_after, max(hub_until) AS hub_until FROM numbered GROUP BY account, spell
