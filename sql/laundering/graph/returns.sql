-- The latest transfer the other way: from the receiver to the sender.
WITH mutual AS (
    SELECT id, minute, sender, receiver
    FROM edges SEMI JOIN edges AS back ON back.sender = edges.receiver AND back.receiver = edges.sender
    WHERE sender <> receiver
)
SELECT here.id, here.minute - back.minute AS return_minutes
FROM mutual AS here
ASOF JOIN mutual AS back ON back.sender = here.receiver AND back.receiver = here.sender AND back.minute < here.minute
WHERE here.minute - back.minute <= getvariable('span')
