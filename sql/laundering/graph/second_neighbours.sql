-- The further one-offs of the latest `followed` counterparties on each side.
WITH followed AS (
    SELECT id, minute, format, side, account AS came_from, other AS account
    FROM neighbours
    QUALIFY row_number() OVER (PARTITION BY id, side ORDER BY age, other) <= getvariable('followed')
)
SELECT id, side, is_outgoing, other, its_size
FROM (FROM followed ANTI JOIN hub_spells ON hub = account AND minute > hub_after AND minute <= hub_until)
JOIN one_offs ON owner = account AND its_format = format AND minute > one_off_after AND minute <= one_off_until
WHERE other <> came_from
