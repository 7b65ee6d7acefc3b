-- One row a person and signal, for what the court's other records show. Its parts are in the folder `measures`.
-- key: entity_id, signal
SELECT
    entity_id,
    signal,
    subject, -- The payee or slice that it is about.
    degree, -- 1 is plainly material.
    questioned, -- Dollars above the usual, or missing.
    usual, -- Dollars that were to be expected.
    facts, -- What a reason says.
    entries, -- The rows behind it in `payments`.
    records -- The rows behind it in other tables.
FROM (
    FROM balance_measures
    UNION ALL BY NAME FROM case_measures
    UNION ALL BY NAME FROM asset_measures
    UNION ALL BY NAME FROM filing_measures
    UNION ALL BY NAME FROM payee_measures
    UNION ALL BY NAME FROM fee_measures
    UNION ALL BY NAME FROM caseload_measures
) AS found
