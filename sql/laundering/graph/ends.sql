-- The senders and receivers from which a search starts: those that are no hub at that minute.
SELECT id, minute, format, size, sends, account, far_end, repeats = 0 AS is_new
FROM (
    SELECT
        *,
        CASE WHEN sends THEN sender ELSE receiver END AS account,
        CASE WHEN sends THEN receiver ELSE sender END AS far_end
    FROM pairs, (VALUES (true), (false)) AS sides (sends)
    WHERE is_wanted AND sender <> receiver
)
ANTI JOIN hub_spells ON hub = account AND minute > hub_after AND minute <= hub_until
