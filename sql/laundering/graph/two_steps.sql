-- What the counterparties' counterparties did.
WITH parallel AS (
    -- Scatter-gather: a payer of the sender also paid another account, which has paid this receiver.
    SELECT id, count(DISTINCT other) AS parallel_routes
    FROM (FROM second_neighbours WHERE side = 'sender_in' AND is_outgoing)
    SEMI JOIN (FROM neighbours WHERE side = 'receiver_in') USING (id, other)
    GROUP BY id
),
counted AS (
    SELECT
        id,
        count(CASE WHEN side = 'sender_in' AND is_outgoing THEN 1 END) AS sender_payers_out,
        count(CASE WHEN side = 'sender_out' AND NOT is_outgoing THEN 1 END) AS sender_payees_in,
        count(CASE WHEN side = 'receiver_in' AND is_outgoing THEN 1 END) AS receiver_payers_out,
        count(CASE WHEN side = 'receiver_in' AND NOT is_outgoing THEN 1 END) AS receiver_payers_in,
        count(CASE WHEN side = 'receiver_out' AND NOT is_outgoing THEN 1 END) AS receiver_payees_in,
        avg(CASE WHEN side = 'sender_in' AND is_outgoing THEN its_size END) AS sender_payers_out_size,
        avg(CASE WHEN side = 'sender_out' AND NOT is_outgoing THEN its_size END) AS sender_payees_in_size,
        avg(CASE WHEN side = 'receiver_in' AND NOT is_outgoing THEN its_size END) AS receiver_payers_in_size
    FROM second_neighbours
    GROUP BY id
)
SELECT * FROM counted LEFT JOIN parallel USING (id)
