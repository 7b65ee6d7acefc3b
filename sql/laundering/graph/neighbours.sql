-- The one-offs, in a transfer's own payment format, of its sender and of its receiver.
SELECT
    id, minute, format, size, account, other, its_size,
    (minute - its_minute)::INTEGER AS age,
    (CASE
        WHEN sends AND is_outgoing THEN 'sender_out'
        WHEN sends THEN 'sender_in'
        WHEN is_outgoing THEN 'receiver_out'
        ELSE 'receiver_in'
    END)::side AS side
FROM ends
JOIN one_offs ON owner = account AND its_format = format AND minute > one_off_after AND minute <= one_off_until
