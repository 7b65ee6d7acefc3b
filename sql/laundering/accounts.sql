-- One row an account in the accounts file, numbered as in `evidence`. In one bank's view, only its own accounts.
-- key: account_key
SELECT "Bank" || '/' || upper("Account Number") AS account_key, * EXCLUDE ("Bank", "Account Number", source, line)
FROM raw_accounts
WHERE len(getvariable('banks')) = 0 OR "Bank" IN (SELECT unnest(getvariable('banks')::TEXT[]))
