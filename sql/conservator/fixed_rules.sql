-- One row a person: how often fixed rules, after Minnesota's, fire. A baseline, not the queue.
-- key: entity_id
WITH payments AS (
    SELECT
        *,
        flow = 'spending' AS spent,
        day = min(day) OVER (PARTITION BY entity_id, category) AS is_first_of_its_kind
    FROM evidence
),
fired AS (
    SELECT
        entity_id,
        count(*) FILTER (spent AND role = 'gift' AND amount > 100) AS gifts,
        count(*) FILTER (spent AND (role = 'cash' OR lower(payment_type) = 'cash') AND amount > 100) AS cash,
        count(*) FILTER (flow = 'transfer_out') AS transfers,
        count(*) FILTER (spent AND is_first_of_its_kind AND amount > 1000) AS new_large_expenses,
        count(*) FILTER (spent AND role = 'fee' AND amount > 100) AS fees
    FROM payments
    GROUP BY entity_id
)
SELECT
    entity_id,
    gifts, -- Gifts and donations over $100.
    cash, -- Cash and miscellaneous payments over $100.
    transfers, -- Transfers out.
    new_large_expenses, -- The year's first payment in a category, if over $1,000.
    fees, -- Conservator's fees over $100.
    gifts + cash + transfers + new_large_expenses + fees AS rules_fired
FROM fired
