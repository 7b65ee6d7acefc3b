-- One row a ward who has rows or an accounting in the year, or had one before: their conservator and circumstances.
-- key: entity_id
WITH filed AS (
    SELECT entity_id, arg_max(conservator_id, (day, conservator_id)) AS in_ledger FROM evidence GROUP BY entity_id
),
reported AS (
    SELECT entity_id, arg_max(conservator_id, ends_on) AS in_report
    FROM accountings
    WHERE period <= getvariable('year')
    GROUP BY entity_id
),
wards AS (FROM raw_cases ANTI JOIN contradictions USING (source, line)),
listed AS (
    SELECT entity_id, wards.*, coalesce(in_report, in_ledger, wards.ConservatorId) AS conservator_id
    FROM filed FULL JOIN reported USING (entity_id) LEFT JOIN wards ON wards.CaseFileId = entity_id
)
SELECT
    entity_id,
    WardName AS ward_name,
    conservator_id, -- By the latest accounting, else the ledger, else the case.
    conservators.Name AS conservator,
    BusinessName AS business,
    Address AS conservator_address,
    coalesce(lower(Kind) LIKE 'prof%', BusinessName IS NOT NULL) AS is_professional,
    DateOfDeath AS died_on,
    ClosedOn AS closed_on,
    InCareSince AS in_care_since,
    Facility AS facility,
    FacilityRate AS facility_rate,
    listed.source,
    listed.line
FROM listed LEFT JOIN raw_conservators AS conservators ON conservators.ConservatorId = conservator_id
