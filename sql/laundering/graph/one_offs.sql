-- A transfer is a one-off while it is the only one from its sender to its receiver in the window.
-- Regular payments drop out, and what is left is sparse enough to search. One row for each of its two ends.
-- No search reads those whose owner is a hub throughout. They go, or a payroll within one minute would meet itself.
FROM (
    SELECT
        CASE WHEN is_outgoing THEN sender ELSE receiver END AS owner,
        CASE WHEN is_outgoing THEN receiver ELSE sender END AS other,
        is_outgoing, minute AS its_minute, format AS its_format, size AS its_size,
        greatest(minute, previous + getvariable('span')) AS one_off_after,
        least(minute + getvariable('span'), next) AS one_off_until
    FROM pairs, (VALUES (true), (false)) AS ends (is_outgoing)
    WHERE sender <> receiver AND one_off_after < one_off_until
)
ANTI JOIN hub_spells ON hub = owner AND hub_after <= one_off_after AND one_off_until <= hub_until
