"""Each feature of a transfer in an investigator's words."""

from fraud_assets.domains.laundering.options import Options
from fraud_assets.models.wording import Wording

_WITHIN = "with one is within {}"


def wording(options: Options) -> dict[str, Wording]:
    lately = f"in the {options.window_days} days before" if options.window_days > 1 else "in the day before"
    words = {
        "amount_usd": Wording("It moves {}", "dollars", "moves {}"),
        "payment_format": Wording("It was paid by {}", peer="is paid by {}"),
        "payment_currency": Wording("It was paid in {}", peer="is paid in {}"),
        "changes_currency": Wording("Changes currency on the way: {}", "flag"),
        "same_account": Wording("Stays in one account: {}", "flag"),
        "same_bank": Wording("Stays in one bank: {}", "flag"),
        "pair_transfers": Wording(f"The sender paid this receiver {{}} times {lately}"),
        "pair_minutes_since": Wording("Minutes since the sender last paid this receiver: {}"),
        "pair_amount_ratio": Wording("Its amount against the usual one between these accounts: {}", "times"),
        "return_minutes": Wording("Minutes since the receiver paid the sender: {}"),
        "forwarded_share": Wording("It is {} of what the sender received in the 24 hours before", "share", "is {}"),
        "sender_payers_out": Wording("Those who paid the sender made {} other one-off payments"),
        "sender_payees_in": Wording("Those whom the sender paid took {} other one-off payments"),
        "receiver_payers_out": Wording("Those who paid the receiver made {} other one-off payments"),
        "receiver_payers_in": Wording("Those who paid the receiver took {} one-off payments themselves"),
        "receiver_payees_in": Wording("Those whom the receiver paid took {} other one-off payments"),
        "sender_payers_out_usd": Wording("Those who paid the sender typically paid others {}", "dollars"),
        "sender_payees_in_usd": Wording("Those whom the sender paid typically took {} from others", "dollars"),
        "receiver_payers_in_usd": Wording("Those who paid the receiver were typically paid {}", "dollars"),
        "parallel_routes": Wording("Money from the sender's payer reached this receiver through {} other accounts"),
        "chain_hops": Wording("It continues a chain of {} earlier transfers"),
        "pass_through_gap": Wording("Its amount is within {} of a payment that the sender had taken", "share", _WITHIN),
        "second_hop_gap": Wording("Its amount is within {} of a payment two steps up its chain", "share", _WITHIN),
        "third_hop_gap": Wording("Its amount is within {} of a payment three steps up its chain", "share", _WITHIN),
        "cycle_length": Wording("It closes a cycle of {} transfers"),
    }
    for end in ("sender", "receiver"):
        words |= {
            f"{end}_sent": Wording(f"The {end} made {{}} transfers {lately}"),
            f"{end}_received": Wording(f"The {end} took {{}} transfers {lately}"),
            f"{end}_transfers_day": Wording(f"The {end} made or took {{}} transfers in the 24 hours before"),
            f"{end}_fan_out": Wording(f"The {end} paid {{}} accounts {lately}"),
            f"{end}_fan_in": Wording(f"The {end} was paid by {{}} accounts {lately}"),
            f"{end}_usd_sent": Wording(f"The {end} sent {{}} {lately}", "dollars"),
            f"{end}_usd_received": Wording(f"The {end} received {{}} {lately}", "dollars"),
            f"{end}_usd_received_day": Wording(f"The {end} received {{}} in the 24 hours before", "dollars"),
            f"{end}_amount_ratio": Wording(f"Its amount against the {end}'s usual one: {{}}", "times"),
            **{f"{end}_account_{name}": Wording.plain(f"The {end}'s {name}") for name in options.account_columns},
        }
    for side in ("sender_out", "sender_in", "receiver_in", "receiver_out"):
        end, direction = side.split("_")
        payment = f"one-off payment {'by' if direction == 'out' else 'to'} the {end}"
        payments = payment.replace("payment", "payments")
        words[f"{side}_one_offs"] = Wording(f"It follows {{}} {payments} in this format {lately}")
        words[f"{side}_usual_usd"] = Wording(f"Earlier {payments} were typically {{}}", "dollars")
        if side != "receiver_out":
            words[f"{side}_comparable"] = Wording(f"It follows {{}} {payments} of a comparable amount")
            words[f"{side}_largest_usd"] = Wording(f"The largest earlier {payment} was {{}}", "dollars")
            words[f"{side}_closest_gap"] = Wording(
                f"Its amount is within {{}} of an earlier {payment}", "share", _WITHIN
            )
            words[f"{side}_minutes_since"] = Wording(f"Minutes since the last {payment}: {{}}")
        if side in ("sender_out", "receiver_in"):
            words[f"{side}_minutes_running"] = Wording(f"Minutes for which {payments} have gone on: {{}}")
            words[f"{side}_minutes_apart"] = Wording(f"Minutes between {payments}, on average: {{}}")
            words[f"{side}_spread"] = Wording(f"The largest {payment} is {{}} the smallest", "times")
    return words
