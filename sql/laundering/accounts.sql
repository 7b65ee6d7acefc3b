-- One row an account in the accounts file, numbered as in `evidence`. In one bank's view, only its own accounts.
-- key: account_key
WITH unpadded AS (
    SELECT * EXCLUDE (source, line) REPLACE (regexp_replace("Bank", '^0+(.)', '\1') AS "Bank") FROM raw_accounts
)
SELECT DISTINCT "Bank" || '/' || upper("Account Number") AS account_key, * EXCLUDE ("Bank", "Account Number")
FROM unpadded
WHERE len(getvariable('banks')) = 0 OR list_contains(getvariable('banks'), "Bank")
