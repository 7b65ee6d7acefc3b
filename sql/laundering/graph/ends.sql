-- Where searches start: the sender and receiver of each transfer between a new pair, unless they are hubs.
SELECT id, minute, format, size, sends, account, far_end
FROM (
    SELECT
        *,
        CASE WHEN sends THEN sender ELSE receiver END AS account,
        CASE WHEN sends THEN receiver ELSE sender END AS far_end
    FROM pairs, (VALUES (true), (false)) AS sides (sends)
    WHERE is_wanted AND repeats = 0 AND sender <> receiver
)
ANTI JOIN hub_spells ON hub = account AND minute > hub_after AND minute <= hub_until
