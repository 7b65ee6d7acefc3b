"""The graph features by brute force: for each transfer, straight from the list of those in its window."""

import math
from collections import Counter, namedtuple
from statistics import mean

from fraud_assets.domains.laundering.graph.searches import ALIKE, HOPS

Transfer = namedtuple("Transfer", "id minute sender receiver dollars format")


def size(transfer):
    return round(1000 * math.log(1 + transfer.dollars))


def _usd(sizes, pick=mean):
    return math.exp(pick(sizes) / 1000) - 1 if sizes else None


def _times(own, sizes):
    return math.exp((own - mean(sizes)) / 1000) if sizes else None


def _gap(own, sizes):
    return 1 - math.exp(-min(abs(own - other) for other in sizes) / 1000) if sizes else None


class Reference:
    """`order` gives each account's place where a cap must break a tie."""

    def __init__(self, this, everything, options, followed, order):
        self.this, self.followed, self.order = this, followed, order
        self.window = [t for t in everything if 0 < this.minute - t.minute <= options.window_minutes]
        self.between = [t for t in self.window if t.sender != t.receiver]
        legs = Counter(account for t in self.between for account in (t.sender, t.receiver))
        self.hubs = {account for account, count in legs.items() if count > options.hub_transfers}
        self.pairs = Counter((t.sender, t.receiver) for t in self.window)
        self.is_searched = this.sender != this.receiver and not self.pairs[this.sender, this.receiver]

    def features(self):
        this = self.this
        same = [t for t in self.window if (t.sender, t.receiver) == (this.sender, this.receiver)]
        back = [t for t in self.between if (t.receiver, t.sender) == (this.sender, this.receiver)]
        values = {
            "amount_usd": this.dollars,
            "same_account": this.sender == this.receiver,
            "pair_transfers": len(same),
            "pair_minutes_since": min(map(self.age, same), default=None),
            "pair_amount_ratio": _times(size(this), [size(t) for t in same]),
            "return_minutes": min(map(self.age, back), default=None),
        }
        values |= self.activity("sender") | self.activity("receiver") | self.sides() | self.two_steps() | self.trails()
        received = values["sender_usd_received_day"]
        return values | {"forwarded_share": this.dollars / received if received else None}

    def age(self, transfer):
        return self.this.minute - transfer.minute

    def activity(self, end):
        account = getattr(self.this, end)
        sent = [t for t in self.between if t.sender == account]
        received = [t for t in self.between if t.receiver == account]
        values = {
            "sent": len(sent),
            "received": len(received),
            "transfers_day": sum(self.age(t) <= 1440 for t in sent + received),
            "fan_out": len({t.receiver for t in sent}),
            "fan_in": len({t.sender for t in received}),
            "usd_sent": sum(t.dollars for t in sent),
            "usd_received": sum(t.dollars for t in received),
            "usd_received_day": sum(t.dollars for t in received if self.age(t) <= 1440),
            "amount_ratio": _times(size(self.this), [size(t) for t in sent + received]),
        }
        is_inside = self.this.sender == self.this.receiver
        return {f"{end}_{name}": None if is_inside else value for name, value in values.items()}

    def one_offs(self, account, direction, any_format=False):
        """Each with the account at its other end."""
        near, far = ("sender", "receiver") if direction == "out" else ("receiver", "sender")
        return [
            (t, getattr(t, far))
            for t in self.between
            if self.is_searched and account not in self.hubs and getattr(t, near) == account
            if self.pairs[t.sender, t.receiver] == 1 and (any_format or t.format == self.this.format)
        ]

    def side(self, name):
        end, direction = name.split("_")
        return self.one_offs(getattr(self.this, end), direction)

    def sides(self):
        values = {}
        for name in ("sender_out", "sender_in", "receiver_in", "receiver_out"):
            sizes, ages = [size(t) for t, _ in self.side(name)], [self.age(t) for t, _ in self.side(name)]
            values |= {
                f"{name}_one_offs": len(sizes),
                f"{name}_usual_usd": _usd(sizes),
                f"{name}_largest_usd": _usd(sizes, max),
                f"{name}_closest_gap": _gap(size(self.this), sizes),
                f"{name}_minutes_since": min(ages, default=None),
                f"{name}_minutes_running": max(ages, default=None),
                f"{name}_minutes_apart": (max(ages) - min(ages)) / (len(ages) - 1) if len(ages) > 1 else None,
                f"{name}_comparable": sum(abs(other - size(self.this)) <= 916 for other in sizes),
                f"{name}_spread": _times(max(sizes), [min(sizes)]) if sizes else None,
            }
        return values

    def two_steps(self):
        values, reached = {}, {}
        for end in ("sender", "receiver"):
            for who, first in (("payers", "in"), ("payees", "out")):
                latest = sorted(self.side(f"{end}_{first}"), key=lambda step: (self.age(step[0]), self.order[step[1]]))
                for second in ("in", "out"):
                    name = f"{end}_{who}_{second}"
                    steps = [step for _, via in latest[: self.followed] for step in self.one_offs(via, second)]
                    reached[name] = [(t, other) for t, other in steps if other != getattr(self.this, end)]
                    values |= {name: len(reached[name]), f"{name}_usd": _usd([size(t) for t, _ in reached[name]])}
        middles = {other for _, other in reached["sender_payers_out"]} & {o for _, o in self.side("receiver_in")}
        return values | {"parallel_routes": len(middles)}

    def trails(self):
        this, own = self.this, size(self.this)
        levels, heads = [], [(this, this.sender)]
        while heads and len(levels) < HOPS:
            steps = [
                (t, payer)
                for later, account in heads
                if account != this.receiver
                for t, payer in self.one_offs(account, "in", any_format=True)
                if t.minute < later.minute and (t.format == this.format or abs(size(t) - own) <= ALIKE)
            ]
            steps.sort(key=lambda s: (s[1] != this.receiver, abs(size(s[0]) - own), -s[0].minute, self.order[s[1]]))
            heads = steps[: self.followed]
            levels += [heads] * bool(heads)
        cycles = [hops + 2 for hops, level in enumerate(levels) if any(payer == this.receiver for _, payer in level)]
        gaps = [_gap(own, [size(t) for t, _ in level]) for level in [*levels, [], [], []][:3]]
        values = dict(zip(("pass_through_gap", "second_hop_gap", "third_hop_gap"), gaps, strict=True))
        return values | {"chain_hops": len(levels), "cycle_length": min(cycles, default=None)}
