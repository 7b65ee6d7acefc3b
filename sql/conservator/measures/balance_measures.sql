-- One row a person and signal, for money that the balances or the bank cannot account for.
WITH accounts AS (
    SELECT
        entity_id, report_id, account_id, ends_on, opening, closing,
        {'record': 'balance', 'day': starts_on, 'description': concat_ws(' ', 'Opening balance', account_id),
            'amount': opening::DOUBLE, 'source': source, 'line': line} AS opening_row,
        {'record': 'balance', 'day': ends_on, 'description': concat_ws(' ', 'Closing balance', account_id),
            'amount': closing::DOUBLE, 'source': source, 'line': line} AS closing_row,
        {'record': 'balance', 'day': ends_on, 'description': concat_ws(' ', 'Less the bank''s balance', account_id),
            'amount': -at_the_bank::DOUBLE, 'source': source, 'line': line} AS bank_row,
        closing - at_the_bank AS not_at_bank
    FROM balances
),
totals AS (
    SELECT
        report_id, sum(opening) AS opening, sum(closing) AS closing,
        list(opening_row ORDER BY account_id, opening) AS opening_rows,
        list(closing_row ORDER BY account_id, closing) AS closing_rows
    FROM accounts
    GROUP BY report_id
),
ledgers AS (
    SELECT
        accounting_id AS report_id,
        coalesce(sum(amount) FILTER (flow IN ('income', 'transfer_in')), 0) AS came_in,
        coalesce(sum(amount) FILTER (flow IN ('spending', 'transfer_out')), 0) AS went_out,
        bool_or(flow = 'adjustment') AS is_adjusted,
        sum(amount) FILTER (flow IN ('income', 'transfer_in') AND day >= ends_on - 4) AS in_transit
    FROM evidence JOIN accountings ON accountings.report_id = accounting_id
    GROUP BY accounting_id
),
opening_gaps AS (
    SELECT
        now.entity_id, 'opening_balance' AS signal, before.closing - own.opening AS questioned,
        -- Two digits that are swapped change a figure by 9, 18, ... or 81, times a power of ten.
        CASE WHEN regexp_full_match((questioned * 100)::BIGINT::TEXT, '(9|18|27|36|45|54|63|72|81)0*') THEN 0.2 ELSE 1 END
            AS weight,
        format('the accounting from {} opens with ${:,.0f}, where the one before closed with ${:,.0f}', now.starts_on,
            round(own.opening), round(before.closing)) AS facts,
        round(before.closing) - round(own.opening) AS dollars,
        before.closing_rows || list_transform(own.opening_rows, lambda r: struct_update(r, amount := -r.amount)) AS records
    FROM accountings AS now
    JOIN accountings AS last_one ON last_one.report_id = now.previous_id AND now.starts_on - last_one.ends_on <= 7
    JOIN totals AS own ON own.report_id = now.report_id
    JOIN totals AS before ON before.report_id = now.previous_id
    WHERE now.period = getvariable('year')
),
bank_shortfalls AS (
    -- Uncleared checks leave more at the bank, never less. Only a deposit of the last days can be on its way.
    SELECT
        entity_id, 'bank_balance' AS signal, sum(not_at_bank) AS questioned, round(questioned) AS dollars,
        CASE WHEN questioned <= in_transit THEN 0.2 ELSE 1 END AS weight,
        format('on {} the bank held ${:,.0f} where the accounting reports ${:,.0f}', ends_on,
            round(sum(closing)) - dollars, round(sum(closing))) AS facts,
        flatten(list([closing_row, bank_row] ORDER BY account_id, closing)) AS records
    FROM accounts LEFT JOIN ledgers USING (report_id)
    WHERE not_at_bank > 0 AND year(ends_on) = getvariable('year')
    GROUP BY entity_id, report_id, ends_on, in_transit
),
wrong_sums AS (
    -- It takes a ledger with income that reaches back to the accounting's start.
    SELECT
        entity_id, 'arithmetic' AS signal, opening + came_in - went_out AS computed, abs(computed - closing) AS questioned,
        abs(round(computed) - round(closing)) AS dollars, CASE WHEN computed > closing THEN 1 ELSE 0.5 END AS weight,
        format('the opening balance and the ledger come to ${:,.0f} on {}, but the accounting closes with ${:,.0f}',
            round(computed), ends_on, round(closing)) AS facts,
        opening_rows || [
            {'record': 'balance', 'day': ends_on, 'description': 'All receipts in the ledger', 'amount': came_in::DOUBLE,
                'source': source, 'line': line},
            {'record': 'balance', 'day': ends_on, 'description': 'All payments in the ledger', 'amount': -went_out::DOUBLE,
                'source': source, 'line': line}
        ] || list_transform(closing_rows, lambda r: struct_update(r, amount := -r.amount)) AS records
    FROM accountings JOIN totals USING (report_id) JOIN ledgers USING (report_id)
    WHERE NOT is_adjusted AND EXISTS (FROM evidence WHERE flow = 'income')
        AND starts_on >= (SELECT min(day) - 7 FROM evidence_to_date)
),
unreconciled AS (
    SELECT
        entity_id, CASE WHEN status = 'bank only' THEN 'not_in_accounting' ELSE 'not_at_bank' END AS signal,
        sum(abs(amount)) AS questioned, round(questioned) AS dollars, 1 AS weight,
        format('{:,} {}{} {}', count(*), CASE WHEN amount > 0 THEN 'payment' ELSE 'deposit' END,
            CASE WHEN count(*) > 1 THEN 's' ELSE '' END, CASE
                WHEN status = 'bank only' THEN 'on the bank statements with no row of that sum in the accounting'
                ELSE 'in the accounting with no entry of that sum on the bank statements'
            END) AS facts,
        list({'record': CASE WHEN status = 'bank only' THEN 'bank statement' ELSE 'ledger' END, 'day': day,
            'description': description, 'amount': abs(amount)::DOUBLE, 'source': source, 'line': line}
            ORDER BY day, amount, description) AS records
    FROM reconciliation
    WHERE status <> 'matched'
    GROUP BY entity_id, status, CASE WHEN amount > 0 THEN 'payment' ELSE 'deposit' END
),
found AS (
    FROM opening_gaps UNION ALL BY NAME FROM bank_shortfalls UNION ALL BY NAME FROM wrong_sums
    UNION ALL BY NAME FROM unreconciled
)
SELECT
    entity_id,
    signal,
    round(weight * found.questioned / coalesce(material, 1000), 4)::DOUBLE AS degree, -- 1 is plainly material.
    dollars::DOUBLE AS questioned,
    facts,
    records
FROM found LEFT JOIN circumstances USING (entity_id)
WHERE found.questioned >= 25
QUALIFY row_number() OVER (PARTITION BY entity_id, signal ORDER BY degree DESC, facts) = 1
