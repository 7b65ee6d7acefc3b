"""The money that moves among the accounts of one group of alerts."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

from fraud_assets.cases.results import Results, Row

WIDTH, _NARROW_WIDTH = 920, 340
_MOST_LAYERS, _ROW_HEIGHT, _TIGHT_ROW_HEIGHT, _MARGIN, _RADIUS, _MOST_LISTED = 6, 46, 32, 130, 13, 40
_TRANSFER = ("entity_id", "from_account", "to_account", "at", "amount_usd")

Point = tuple[float, float]


@dataclass(frozen=True)
class Account:
    letter: str
    name: str
    x: float
    y: float
    side: int  # of the circle where its name stands: -1 left, 1 right, 0 below


@dataclass(frozen=True)
class Arrow:
    path: str
    middle: Point
    ends: tuple[str, str]
    dollars: float
    is_own: bool


@dataclass(frozen=True)
class Flow:
    group: Row  # of `cases`
    transfers: list[Row]  # those drawn, in order of time
    accounts: dict[str, Account]
    arrows: list[Arrow]
    height: int
    width: int = WIDTH

    def upright(self) -> "Flow":
        """From top to bottom, for a narrow screen."""
        width = max(_NARROW_WIDTH, round(0.9 * self.height))
        accounts = {
            name: replace(each, x=round(each.y * width / self.height, 1), y=round((each.x - _MARGIN) / 2 + 40, 1))
            for name, each in self.accounts.items()
        }
        totals = {arrow.ends: arrow.dollars for arrow in self.arrows}
        arrows = _arrows(accounts, totals, self.arrows[-1].ends)
        return replace(self, accounts=accounts, arrows=arrows, height=WIDTH // 2 - _MARGIN + 60, width=width)


class Flows:
    def __init__(self, results: Results) -> None:
        self.transfers: dict[str, Row] = {}
        self.by_account: dict[tuple[int, str], list[Row]] = {}  # within each group, in order of time
        self.groups: dict[int, Row] = {}
        if results.has("case_transfers", *_TRANSFER):
            self.groups = {row["case_id"]: row for row in results.rows("SELECT * EXCLUDE (account_ids) FROM cases")}
            for row in results.rows('FROM case_transfers ORDER BY "at", entity_id'):
                self.transfers[row["entity_id"]] = row
                for account in set(_ends(row)):
                    self.by_account.setdefault((row["case_id"], account), []).append(row)

    def around(self, entity_id: str, rows: Sequence[Row]) -> Flow | None:
        """A transfer that joined no group is drawn alone, from its source row."""
        if own := self.transfers.get(entity_id):
            return draw_flow(self.groups[own["case_id"]], self._nearest(own), own)
        is_transfer = self.groups and len(rows) == 1 and rows[0].keys() >= set(_TRANSFER)
        return draw_flow({}, list(rows), rows[0]) if is_transfer else None

    def _nearest(self, own: Row) -> list[Row]:
        """As much of a large group as can be read, growing outwards from the case's own transfer."""
        kept, reached = {own["entity_id"]: own}, list(dict.fromkeys(_ends(own)))
        for account in reached:
            touching = self.by_account[own["case_id"], account]
            middle = bisect_left(touching, own["at"], key=lambda transfer: transfer["at"])
            window = touching[max(middle - _MOST_LISTED, 0) : middle + _MOST_LISTED]
            for transfer in sorted(window, key=lambda each: abs(each["at"] - own["at"])):
                new = [name for name in _ends(transfer) if name not in reached]
                if len(reached) + len(new) <= len(ascii_uppercase):
                    kept[transfer["entity_id"]] = transfer
                    reached += new
                if len(kept) == _MOST_LISTED:
                    return sorted(kept.values(), key=_in_time)
        return sorted(kept.values(), key=_in_time)


def draw_flow(group: Row, transfers: list[Row], own: Row) -> Flow:
    places, height = _layout(transfers)
    accounts = {name: Account(ascii_uppercase[n], name, *place) for n, (name, place) in enumerate(places.items())}
    totals: Counter[tuple[str, str]] = Counter()
    for transfer in transfers:
        totals[_ends(transfer)] += transfer["amount_usd"] or 0
    return Flow(group, transfers, accounts, _arrows(accounts, totals, _ends(own)), height)


def _arrows(accounts: dict[str, Account], totals: Mapping[tuple[str, str], float], own: tuple[str, str]) -> list[Arrow]:
    """The case's own comes last, on top."""
    arrows = [
        Arrow(
            *_path(accounts[ends[0]], accounts[ends[1]], ends[::-1] in totals, accounts.values()),
            ends,
            float(dollars),
            ends == own,
        )
        for ends, dollars in totals.items()
    ]
    return sorted(arrows, key=lambda arrow: arrow.is_own)


def _ends(transfer: Row) -> tuple[str, str]:
    return transfer["from_account"], transfer["to_account"]


def _in_time(transfer: Row) -> tuple[object, str]:
    return transfer["at"], transfer["entity_id"]


def _layout(transfers: Sequence[Row]) -> tuple[dict[str, tuple[float, float, int]], int]:
    """Left to right as the money goes; in a ring where it comes round again, or takes too many steps."""
    pairs = [ends for ends in dict.fromkeys(map(_ends, transfers)) if ends[0] != ends[1]]
    depth = dict.fromkeys((name for transfer in transfers for name in _ends(transfer)), 0)
    for _ in range(_MOST_LAYERS):
        for payer, payee in pairs:
            depth[payee] = max(depth[payee], depth[payer] + 1)
    if max(depth.values()) >= _MOST_LAYERS:
        return _ring(list(depth))
    for name in depth:
        if not depth[name]:  # a first payer stands next to its payee
            depth[name] = min((depth[payee] for payer, payee in pairs if payer == name), default=1) - 1
    return _columns([[name for name in depth if depth[name] == n] for n in range(max(depth.values()) + 1)])


def _columns(layers: list[list[str]]) -> tuple[dict[str, tuple[float, float, int]], int]:
    row_height = _ROW_HEIGHT if any(len(layer) > 1 for layer in layers[1:-1]) else _TIGHT_ROW_HEIGHT
    height, last = row_height * max(map(len, layers)) + 50, len(layers) - 1
    places = {}
    for n, layer in enumerate(layers):
        x = _MARGIN + (WIDTH - 2 * _MARGIN) * (n / last if last else 0.5)
        for row, name in enumerate(layer):
            y = height / 2 + row_height * (row - (len(layer) - 1) / 2)
            places[name] = round(x, 1), y, -1 if n == 0 else int(n == last)
    return places, height


def _ring(names: list[str]) -> tuple[dict[str, tuple[float, float, int]], int]:
    height, places = 120 + 20 * len(names), {}
    for n, name in enumerate(names):
        angle = math.pi + 2 * math.pi * n / len(names)
        x, y = WIDTH / 2 + (WIDTH / 2 - _MARGIN) * math.cos(angle), (height / 2 - 32) * math.sin(angle) + height / 2
        places[name] = round(x, 1), round(y, 1), round(math.cos(angle) * 0.95)
    return places, height


def _path(payer: Account, payee: Account, is_mutual: bool, accounts: Iterable[Account]) -> tuple[str, Point]:
    if payer is payee:
        return f"M{payer.x - 9} {payer.y - 9}c-18 -28 36 -34 23 -7", (payer.x + 44, payer.y - 24)
    dx, dy = payee.x - payer.x, payee.y - payer.y
    length = math.hypot(dx, dy)
    is_blocked = any(
        math.dist((payer.x, payer.y), (other.x, other.y)) + math.dist((other.x, other.y), (payee.x, payee.y))
        < length + 1.5
        for other in accounts
        if other is not payer and other is not payee
    )
    bend = (64 if is_blocked else 44 if is_mutual else 0) / length
    control = payer.x + dx / 2 + dy * bend, payer.y + dy / 2 - dx * bend

    def short_of(account: Account, gap: float) -> Point:
        share = gap / math.dist((account.x, account.y), control)
        return account.x + (control[0] - account.x) * share, account.y + (control[1] - account.y) * share

    start, end = short_of(payer, _RADIUS), short_of(payee, _RADIUS + 8)
    x, y = ((start[i] + 2 * control[i] + end[i]) / 4 for i in (0, 1))
    return "M{:.1f} {:.1f}Q{:.1f} {:.1f} {:.1f} {:.1f}".format(*start, *control, *end), (round(x, 1), round(y, 1))
