-- One row an account in an accounting: its reported balances, and the bank's.
SELECT
    entity_id,
    report_id,
    AccountId AS account_id,
    starts_on,
    ends_on,
    Opening::DECIMAL(18, 2) AS opening,
    Closing::DECIMAL(18, 2) AS closing,
    StatementClosing::DECIMAL(18, 2) AS at_the_bank,
    period,
    balance.source,
    balance.line
FROM (FROM raw_balances ANTI JOIN contradictions USING (source, line)) AS balance
JOIN accountings ON report_id = ReportId
ORDER BY ALL
