-- One row a conservator or payee, with the reasons that their wards' cases give.
-- key: kind, party_id
WITH queued AS (
    SELECT entity_id, signal, subject, topic, reasons.dollars, conservator_id
    FROM reasons
    JOIN signals USING (entity_id, signal)
    JOIN assignments USING (entity_id)
    SEMI JOIN (FROM ranked QUALIFY rank <= ceil(getvariable('review_budget') * count(*) OVER ())) AS top USING (entity_id)
),
topics AS (
    SELECT 'conservator' AS kind, conservator_id AS party_id, entity_id, topic, dollars FROM queued
    UNION ALL
    SELECT 'payee', subject, entity_id, topic, dollars FROM queued
    WHERE signal IN ('related_payee', 'gambling', 'shared_invoice', 'sole_vendor', 'unusual_payee')
),
sentences AS (
    SELECT
        kind, party_id, sum(dollars) AS questioned,
        format('{} queued case{}: {}', count(*), CASE WHEN count(*) > 1 THEN 's' ELSE '' END, topic)
            || CASE WHEN questioned > 0 THEN format(' (${:,.0f} questioned).', questioned) ELSE '.' END AS sentence
    FROM topics
    GROUP BY kind, party_id, topic
),
explained AS (
    SELECT kind, party_id, sum(questioned) AS questioned, list(sentence ORDER BY questioned DESC, sentence)[:4] AS sentences
    FROM sentences
    GROUP BY kind, party_id
),
linked AS (SELECT kind, party_id, count(*) AS cases, sum(amount) AS amount FROM party_links GROUP BY kind, party_id),
names AS (
    SELECT DISTINCT 'payee' AS kind, payee_id AS party_id, payee AS name FROM payees
    UNION ALL
    SELECT DISTINCT 'conservator', conservator_id, coalesce(conservator || coalesce(', ' || business, ''), business, conservator_id)
    FROM assignments
)
SELECT
    kind, -- conservator or payee.
    party_id,
    names.name,
    CASE
        WHEN kind = 'conservator' THEN CASE WHEN ranks.score > 0 THEN ranks.rank END
        WHEN questioned IS NOT NULL THEN row_number() OVER (PARTITION BY kind ORDER BY questioned DESC NULLS LAST, party_id)
    END AS rank, -- Within its kind and year; empty for a caseload that looks ordinary. Payees are ranked by the dollars questioned in the queue.
    ranks.score,
    CASE WHEN wards > 1 AND wards_in_queue > 0 AND ranks.score > 0 THEN [format(
        '{} of {} wards {} in the queue, where chance would put {:.1f}.', wards_in_queue, wards,
        CASE WHEN wards_in_queue > 1 THEN 'are' ELSE 'is' END, wards * getvariable('review_budget')
    )] ELSE [] END || coalesce(sentences, []) AS reasons,
    cases,
    amount -- Paid to the payee; for a conservator, in fees.
FROM linked
JOIN names USING (kind, party_id)
LEFT JOIN explained USING (kind, party_id)
LEFT JOIN conservator_ranks AS ranks ON kind = 'conservator' AND conservator_id = party_id
