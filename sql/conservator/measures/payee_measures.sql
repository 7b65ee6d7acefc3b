-- One row a person and signal, for who was paid.
WITH paid AS (
    SELECT
        entry, entity_id, day, cents, payments.category, payments.role, payee_id, named.payee, relation, is_professional,
        invoice_number, material, means * years AS means_now,
        coalesce(assignments.conservator_id, 'ward ' || entity_id) AS caseload,
        regexp_matches(concat_ws(' ', payee_id, lower(description), lower(payments.category)), getvariable('gambling'))
            AS is_gambling
    FROM payments
    JOIN circumstances USING (entity_id)
    JOIN assignments USING (entity_id)
    LEFT JOIN (SELECT DISTINCT entity_id, payee_id, payee, relation FROM payees) AS named USING (entity_id, payee_id)
    JOIN (SELECT source, line, description, invoice_number FROM evidence) AS written
        ON written.source = payments.source AND written.line = payments.line
    WHERE payments.flow IN ('spending', 'transfer_out') AND NOT is_ordered
),
related AS (
    -- Family buy things and are paid back, so a little is usual for them. For a professional nothing is.
    SELECT
        entity_id, 'related_payee' AS signal, arg_max(payee_id, (cents, payee_id)) AS subject,
        round(sum(cents) / 100) AS questioned, list(entry) AS entries,
        CASE
            WHEN bool_or(relation IN ('address', 'business')) OR is_professional AND bool_or(relation = 'name') THEN 2
            ELSE 0.8
        END * questioned / material AS degree,
        format('{:,} payment{} outside fees to {}', count(*), CASE WHEN count(*) > 1 THEN 's' ELSE '' END, array_to_string(
            list_sort(list_distinct(list(payee || CASE relation
                WHEN 'another ward' THEN ' (the name of another of the conservator''s wards)'
                ELSE ' (the conservator''s ' || relation || ')'
            END)))[:3], ', ') || CASE WHEN count(DISTINCT payee_id) > 3 THEN ' and others' ELSE '' END) AS facts
    FROM paid
    WHERE relation NOT IN ('cash', 'ward') AND role <> 'fee'
    GROUP BY entity_id, is_professional, material
),
gambling AS (
    SELECT
        entity_id, 'gambling' AS signal, arg_max(payee_id, (cents, payee_id)) AS subject,
        round(sum(cents) / 100) AS questioned, 2 * questioned / material AS degree, list(entry) AS entries,
        format('{:,} payment{} whose payee or description names a casino or betting', count(*),
            CASE WHEN count(*) > 1 THEN 's' ELSE '' END) AS facts
    FROM paid
    WHERE is_gambling
    GROUP BY entity_id, material
),
bills AS (
    -- Without a number, a bill is known by its payee, day and odd sum, within one caseload.
    SELECT
        entry, entity_id, cents, payee_id, role, material, invoice_number,
        coalesce(invoice_number, concat_ws(' ', caseload, day, cents)) AS bill
    FROM paid
    WHERE payee_id IS NOT NULL AND relation IS DISTINCT FROM 'cash' AND CASE
        WHEN invoice_number IS NOT NULL THEN regexp_matches(invoice_number, '[1-9]')
        ELSE cents >= 10000 AND cents % 500 <> 0 AND role NOT IN ('fee', 'bill', 'home_bill', 'care_bill', 'transfer')
    END
),
repeated AS (
    -- A number that a ward pays month after month is an account's, not a bill's.
    SELECT payee_id, bill, cents, count(DISTINCT entity_id) AS wards
    FROM bills
    GROUP BY payee_id, bill, cents
    HAVING count(*) > 1 AND count(*) <= 3 * wards AND (count(invoice_number) > 0 OR wards > 1 + bool_or(role = 'necessity')::INTEGER)
),
invoices AS (
    SELECT
        entity_id, 'shared_invoice' AS signal, arg_max(payee_id, (cents, payee_id)) AS subject,
        round(sum(cents) / 100) AS questioned, 3 * questioned / material AS degree, list(entry) AS entries,
        format('{:,} payment{} with the same payee, sum and {} as another', count(*),
            CASE WHEN count(*) > 1 THEN 's' ELSE '' END,
            CASE WHEN count(invoice_number) = count(*) THEN 'invoice number' ELSE 'day or invoice number' END)
            || CASE WHEN max(wards) > 1 THEN format('; up to {} wards paid one such bill', max(wards)) ELSE '' END AS facts
    FROM bills JOIN repeated USING (payee_id, bill, cents)
    GROUP BY entity_id, material
),
other_wards AS (
    SELECT
        own.entity_id,
        list(DISTINCT {'record': 'another ward''s ledger', 'day': other.day, 'amount': NULL::DOUBLE, 'source': other.source,
            'line': other.line, 'description': format('Case {}: ${:,.2f}{}', other.entity_id, other.cents / 100,
                coalesce(', invoice ' || theirs.invoice_number, ''))}) AS records
    FROM bills AS own
    JOIN repeated USING (payee_id, bill, cents)
    JOIN bills AS theirs USING (payee_id, bill, cents)
    JOIN payments AS other ON other.entry = theirs.entry
    WHERE theirs.entity_id <> own.entity_id AND wards <= 50
    GROUP BY own.entity_id
),
accounts AS (
    -- Care homes, landlords and the conservator's own fees rightly belong to one caseload.
    SELECT
        entity_id, payee_id, payee, caseload, material, means_now, arg_max(category, (cents, category)) AS category,
        bool_and(role = 'necessity') AS is_necessity, sum(cents) / 100 AS dollars, list(entry) AS entries
    FROM paid
    WHERE payee_id IS NOT NULL AND relation IS NULL AND role NOT IN ('care_bill', 'home_bill', 'fee', 'transfer', 'trust')
        AND NOT regexp_matches(category, '(?i)funeral|burial|cremat')
    GROUP BY entity_id, payee_id, payee, caseload, material, means_now
),
clients AS (
    SELECT payee_id, count(DISTINCT coalesce(conservator_id, 'ward ' || entity_id)) AS caseloads
    FROM (
        SELECT DISTINCT payee_id, entity_id FROM payments_to_date WHERE period >= getvariable('year') - 2 AND flow = 'spending'
    ) AS payers
    JOIN assignments USING (entity_id)
    GROUP BY payee_id
),
vendors AS (
    SELECT
        accounts.*, caseloads, count(*) OVER vendor AS wards, median(dollars / material) OVER vendor AS typical_degree,
        median(dollars / means_now) OVER vendor AS typical_share,
        median(dollars / means_now) OVER (PARTITION BY category) AS category_share,
        -- Two wards of a large caseload may share a vendor by chance. 1 is a chance in a thousand.
        least((wards - 1) * log10(1 / caseload_share) / 3, 1) AS beyond_chance
    FROM accounts JOIN clients USING (payee_id) JOIN (
        SELECT caseload, count(DISTINCT entity_id) / sum(count(DISTINCT entity_id)) OVER () AS caseload_share
        FROM accounts
        GROUP BY caseload
    ) AS sizes USING (caseload)
    WINDOW vendor AS (PARTITION BY payee_id)
),
odd_vendors AS (
    SELECT
        entity_id, CASE WHEN caseloads = 1 AND wards > 1 THEN 'sole_vendor' ELSE 'unusual_payee' END AS signal,
        payee_id AS subject, round(dollars) AS questioned, entries,
        CASE
            WHEN signal = 'sole_vendor'
                THEN beyond_chance * least(sqrt(typical_degree * dollars / material), 0.8)
                    * CASE WHEN is_necessity THEN 1 ELSE 2 END
            ELSE (dollars - category_share * means_now) / material
        END AS degree,
        format('{:,} payment{} to {}', len(entries), CASE WHEN len(entries) > 1 THEN 's' ELSE '' END, payee) || CASE
            WHEN signal = 'sole_vendor'
                THEN format(', whom {} of this conservator''s wards pay this year, and no other conservator''s ward in this year or the two before', wards)
            WHEN caseloads = 1 THEN ', whom no other ward pays this year'
            ELSE format('. The {} wards who pay this payee typically give {:.0f} times the usual share of their means for {}',
                wards, typical_share / category_share, category)
        END AS facts
    FROM vendors
    WHERE (caseloads = 1 OR wards > 1 AND typical_share >= 3 * category_share)
        AND (SELECT count(DISTINCT caseload) FROM accounts) >= 20
),
found AS (
    FROM related UNION ALL BY NAME FROM gambling UNION ALL BY NAME FROM odd_vendors
    UNION ALL BY NAME FROM invoices LEFT JOIN other_wards USING (entity_id)
)
SELECT
    entity_id,
    signal,
    subject, -- The id of the payee who got the most.
    round(found.degree, 4) AS degree, -- 1 is plainly material.
    questioned,
    facts,
    list_sort(entries) AS entries,
    list_sort(records) AS records
FROM found
WHERE found.degree >= 0.1 AND questioned >= 25
QUALIFY row_number() OVER (PARTITION BY entity_id, signal ORDER BY found.degree DESC, subject) = 1
