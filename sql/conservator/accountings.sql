-- One row an accounting, filed or due. It belongs whole to the year in which it ends.
-- key: report_id
SELECT
    ReportId AS report_id,
    CaseFileId AS entity_id,
    ConservatorId AS conservator_id,
    coalesce(lower(Kind) LIKE '%final%', false) AS is_final,
    -- A day that two accountings share belongs to the earlier.
    greatest(PeriodStart, lag(PeriodEnd) OVER in_order + 1) AS starts_on,
    PeriodEnd AS ends_on,
    coalesce(DueOn, PeriodEnd + 60) AS due_on,
    FiledOn AS filed_on,
    lag(ReportId) OVER in_order AS previous_id, -- The case's accounting before it.
    year(PeriodEnd)::INTEGER AS period,
    source,
    line
FROM raw_reports ANTI JOIN contradictions USING (source, line)
WINDOW in_order AS (PARTITION BY CaseFileId ORDER BY PeriodStart, PeriodEnd, ReportId)
