-- One row a transfer: its graph features. `usd` and `times` turn sizes back into dollars and ratios.
SELECT
    entity_id,
    day,
    amount_usd,
    payment_format,
    payment_currency,
    changes_currency,
    pairs.sender = pairs.receiver AS same_account,
    same_bank,
    repeats::INTEGER AS pair_transfers,
    (pairs.minute - last_repeat)::INTEGER AS pair_minutes_since,
    times(pairs.size - repeated_size / repeats) AS pair_amount_ratio,
    return_minutes::INTEGER AS return_minutes,
    senders.sent AS sender_sent,
    senders.received AS sender_received,
    senders.transfers_day AS sender_transfers_day,
    senders.fan_out AS sender_fan_out,
    senders.fan_in AS sender_fan_in,
    senders.usd_sent AS sender_usd_sent,
    senders.usd_received AS sender_usd_received,
    senders.usd_day AS sender_usd_day,
    times(pairs.size - senders.usual_size) AS sender_amount_ratio,
    receivers.sent AS receiver_sent,
    receivers.received AS receiver_received,
    receivers.transfers_day AS receiver_transfers_day,
    receivers.fan_out AS receiver_fan_out,
    receivers.fan_in AS receiver_fan_in,
    receivers.usd_sent AS receiver_usd_sent,
    receivers.usd_received AS receiver_usd_received,
    receivers.usd_day AS receiver_usd_day,
    times(pairs.size - receivers.usual_size) AS receiver_amount_ratio,
    coalesce(sender_out.one_offs, 0) AS sender_out_one_offs,
    usd(sender_out.usual_size) AS sender_out_usual_usd,
    usd(sender_out.largest_size) AS sender_out_largest_usd,
    times(sender_out.closest) AS sender_out_closest_ratio,
    sender_out.latest AS sender_out_minutes_since,
    sender_out.earliest AS sender_out_minutes_running,
    times(sender_out.largest_size - sender_out.smallest_size) AS sender_out_spread,
    coalesce(sender_in.one_offs, 0) AS sender_in_one_offs,
    usd(sender_in.usual_size) AS sender_in_usual_usd,
    usd(sender_in.largest_size) AS sender_in_largest_usd,
    times(sender_in.closest) AS sender_in_closest_ratio,
    sender_in.latest AS sender_in_minutes_since,
    coalesce(receiver_in.one_offs, 0) AS receiver_in_one_offs,
    usd(receiver_in.usual_size) AS receiver_in_usual_usd,
    usd(receiver_in.largest_size) AS receiver_in_largest_usd,
    times(receiver_in.closest) AS receiver_in_closest_ratio,
    receiver_in.latest AS receiver_in_minutes_since,
    receiver_in.earliest AS receiver_in_minutes_running,
    times(receiver_in.largest_size - receiver_in.smallest_size) AS receiver_in_spread,
    coalesce(receiver_out.one_offs, 0) AS receiver_out_one_offs,
    usd(receiver_out.usual_size) AS receiver_out_usual_usd,
    coalesce(sender_payers_out, 0)::INTEGER AS sender_payers_out,
    coalesce(sender_payees_in, 0)::INTEGER AS sender_payees_in,
    coalesce(receiver_payers_out, 0)::INTEGER AS receiver_payers_out,
    coalesce(receiver_payers_in, 0)::INTEGER AS receiver_payers_in,
    coalesce(receiver_payees_in, 0)::INTEGER AS receiver_payees_in,
    usd(sender_payers_out_size) AS sender_payers_out_usd,
    usd(sender_payees_in_size) AS sender_payees_in_usd,
    usd(receiver_payers_in_size) AS receiver_payers_in_usd,
    coalesce(parallel_routes, 0)::INTEGER AS parallel_routes,
    coalesce(chain_hops, 0) AS chain_hops,
    times(first_gap) AS pass_through_ratio,
    times(second_gap) AS second_hop_ratio,
    times(third_gap) AS third_hop_ratio,
    cycle_length
FROM edges
JOIN pairs USING (id)
LEFT JOIN returns USING (id)
LEFT JOIN (FROM activity WHERE sends) AS senders USING (id)
LEFT JOIN (FROM activity WHERE NOT sends) AS receivers USING (id)
LEFT JOIN (FROM sides WHERE side = 'sender_out') AS sender_out USING (id)
LEFT JOIN (FROM sides WHERE side = 'sender_in') AS sender_in USING (id)
LEFT JOIN (FROM sides WHERE side = 'receiver_in') AS receiver_in USING (id)
LEFT JOIN (FROM sides WHERE side = 'receiver_out') AS receiver_out USING (id)
LEFT JOIN two_steps USING (id)
LEFT JOIN trails USING (id)
WHERE edges.is_wanted
