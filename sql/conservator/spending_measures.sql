-- One row a person and signal, for what the ledger alone shows. Its parts are in the folder `measures`.
-- key: entity_id, signal
SELECT
    entity_id,
    signal,
    subject, -- The slice or category that stands out most.
    strength, -- About standard deviations above the usual, less where few dollars are at stake.
    questioned, -- Dollars above the usual, or missing.
    usual, -- Dollars that peers and the person's own past lead one to expect.
    facts, -- What a reason says.
    entries, -- The rows behind it in `payments`.
    records, -- The rows behind it in earlier years.
    -- The rest are the figures that the model learns from.
    * EXCLUDE (entity_id, signal, subject, strength, questioned, usual, facts, entries, records)
FROM (FROM slice_measures UNION ALL BY NAME FROM monthly_measures UNION ALL BY NAME FROM character_measures) AS found
