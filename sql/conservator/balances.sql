-- One row an account in an accounting that ends in the year: its balances beside the last accounting's and the bank's.
WITH filed AS (
    SELECT
        entity_id, report_id, previous_id, starts_on, ends_on, period, AccountId AS account_id,
        Opening::DECIMAL(18, 2) AS opening, Closing::DECIMAL(18, 2) AS closing,
        StatementClosing::DECIMAL(18, 2) AS at_the_bank, balance.source, balance.line
    FROM (FROM raw_balances ANTI JOIN contradictions USING (source, line)) AS balance
    JOIN accountings ON report_id = ReportId
)
SELECT entity_id, report_id, account_id, starts_on, ends_on, opening, closing, at_the_bank, source, line
FROM filed
WHERE period = getvariable('year')
ORDER BY ALL
