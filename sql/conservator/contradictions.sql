-- One row a record of the court that contradicts itself or another. It is set aside, and feeds no measure.
WITH periods AS (
    SELECT
        *,
        max(PeriodEnd) OVER (
            PARTITION BY CaseFileId ORDER BY PeriodStart, PeriodEnd, ReportId
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS earlier_end
    FROM raw_reports
    WHERE PeriodStart <= PeriodEnd
),
faults AS (
    SELECT source, line, 'PeriodEnd is before PeriodStart' AS reason FROM raw_reports WHERE PeriodEnd < PeriodStart
    UNION ALL
    -- Forms often begin an accounting on the day on which the last one ended.
    SELECT source, line, 'its period overlaps an earlier accounting of the case' FROM periods
    WHERE PeriodStart < earlier_end
    UNION ALL
    SELECT source, line, 'DateOfDeath is before AppointedOn' FROM raw_cases WHERE DateOfDeath < AppointedOn
    UNION ALL
    SELECT balance.source, balance.line, 'its accounting belongs to another case'
    FROM raw_balances AS balance JOIN raw_reports AS report USING (ReportId)
    WHERE balance.CaseFileId <> report.CaseFileId
    UNION ALL
    SELECT source, line, 'its accounting is not among the reports' FROM raw_balances ANTI JOIN raw_reports USING (ReportId)
    UNION ALL
    SELECT source, line, 'its account has several balances in one accounting' FROM raw_balances
    QUALIFY count(AccountId) OVER (PARTITION BY ReportId, AccountId) > 1
    UNION ALL
    SELECT source, line, 'it has a Price but no DisposedOn' FROM raw_assets WHERE Price > 0 AND DisposedOn IS NULL
    UNION ALL
    SELECT source, line, 'EndsOn is before StartsOn' FROM raw_income_sources WHERE EndsOn < StartsOn
    UNION ALL
    SELECT source, line, 'Hours is negative' FROM raw_fee_entries WHERE Hours < 0
)
SELECT source, line, min(reason) AS reason FROM faults GROUP BY source, line ORDER BY source, line
