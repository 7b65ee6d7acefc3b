-- One row a person and signal, for assets that left the estate too cheaply or without proceeds.
WITH disposed AS (
    SELECT
        asset.CaseFileId AS entity_id, lower(coalesce(Kind, 'asset')) AS kind, DisposedOn AS day, Buyer AS buyer,
        round(InventoryValue)::DOUBLE AS worth, round(coalesce(Price, 0))::DOUBLE AS price, asset.source, asset.line,
        -- What an honest sale brings at least. Cars and belongings lose value; deposits do not.
        CASE
            WHEN regexp_matches(kind, '(?i)house\b|home|real|land|condo|farm|cabin') THEN 0.75
            WHEN regexp_matches(kind, '(?i)deposit|\bcd\b|bond|account|cash') THEN 0.95
            ELSE 0.55
        END AS fair,
        [{'record': 'asset', 'day': DisposedOn, 'amount': NULL::DOUBLE, 'source': asset.source, 'line': asset.line,
            'description': concat_ws(', ', Kind, format('valued at ${:,.2f}', InventoryValue), How,
                format('for ${:,.2f}', Price), 'to ' || Buyer)}] AS records
    FROM (FROM raw_assets ANTI JOIN contradictions USING (source, line)) AS asset
    -- Proceeds may take some days, so a disposal belongs to the accounting of three days later.
    LEFT JOIN accountings ON entity_id = asset.CaseFileId AND DisposedOn + 3 BETWEEN starts_on AND ends_on
    WHERE coalesce(period, year(DisposedOn + 3)) = getvariable('year')
),
allowed AS (
    SELECT disposed.source, disposed.line, min(coalesce(ApprovedAmount, -1))::DOUBLE AS approved
    FROM disposed JOIN raw_orders ON CaseFileId = entity_id AND OrderedOn BETWEEN day - 365 AND day + 90
    WHERE regexp_matches(Allows, CASE WHEN price > 0 THEN '(?i)\b(sale|sell|dispos)' ELSE '(?i)\bdispos' END)
    GROUP BY disposed.source, disposed.line
),
deposits AS (
    SELECT disposed.source, disposed.line, round(sum(cents) / 100) AS deposited,
        list(entry) FILTER (period = getvariable('year')) AS entries
    FROM disposed JOIN payments_to_date AS payments USING (entity_id)
    WHERE period >= getvariable('year') - 1 AND payments.day BETWEEN disposed.day - 30 AND disposed.day + 90
        AND flow IN ('income', 'transfer_in') AND (
        regexp_matches(category, '(?i)\b(sale|sold|proceeds)\b') AND cents <= 105 * price
        OR role <> 'regular_income' AND cents BETWEEN 80 * price AND 105 * price
    )
    GROUP BY disposed.source, disposed.line
),
judged AS (
    SELECT disposed.*, approved, coalesce(deposited, 0) AS deposited, entries, relation, material, first_day, last_day
    FROM disposed
    JOIN circumstances USING (entity_id)
    LEFT JOIN allowed USING (source, line)
    LEFT JOIN deposits USING (source, line)
    LEFT JOIN payees ON payees.entity_id = disposed.entity_id AND spelling = buyer
),
found AS (
    SELECT
        entity_id, 'cheap_sale' AS signal, worth - price AS questioned, records,
        relation IN ('name', 'business', 'address', 'surname') AS is_related,
        least(questioned / material, 1.5, 10 * (fair - price / worth) + CASE WHEN is_related THEN 1.5 ELSE 0.4 END) AS degree,
        format('the {}, valued at ${:,.0f}, was sold on {} for ${:,.0f}', kind, worth, day, price)
            || CASE WHEN is_related THEN format(' to a buyer with the conservator''s {}', relation) ELSE '' END AS facts
    FROM judged
    WHERE price > 0 AND worth > price AND NOT coalesce(approved BETWEEN 0 AND 1.05 * price, false)
    UNION ALL BY NAME
    -- Commissions and closing costs take up to a fifth.
    SELECT
        entity_id, 'no_proceeds' AS signal, price - deposited AS questioned, questioned / material AS degree, entries,
        records, format('the {} was sold on {} for ${:,.0f}, and the ledger shows ${:,.0f} of proceeds', kind, day, price,
            deposited) AS facts
    FROM judged
    WHERE deposited < 0.8 * price AND day BETWEEN first_day - 31 AND last_day + 31
        AND EXISTS (FROM payments WHERE flow = 'income')
    UNION ALL BY NAME
    SELECT
        entity_id, 'no_proceeds' AS signal, worth AS questioned, 0.5 * worth / material AS degree, records,
        format('the {}, valued at ${:,.0f}, left the estate on {} for no price', kind, worth, day)
            || CASE WHEN EXISTS (FROM raw_orders) THEN ', with no order for that on record' ELSE '' END AS facts
    FROM judged
    WHERE price = 0 AND approved IS NULL
)
SELECT
    entity_id,
    signal,
    round(found.degree, 4) AS degree, -- 1 is plainly material.
    questioned,
    facts,
    list_sort(entries) AS entries,
    records
FROM found
WHERE found.degree > 0 AND questioned >= 25
QUALIFY row_number() OVER (PARTITION BY entity_id, signal ORDER BY found.degree DESC, facts) = 1
