"""Names the shape of a connected group of transfers."""

from collections import Counter, defaultdict
from collections.abc import Iterable

Link = tuple[str, str]

# A shape must explain this share of the links, so that a stray alert does not rename it.
_MOST = 0.75


def shape_of(transfers: Iterable[Link]) -> str:
    links = {(sender, receiver) for sender, receiver in transfers if sender != receiver}
    if len(links) <= 1:
        return "single"
    pays, is_paid = Counter(sender for sender, _ in links), Counter(receiver for _, receiver in links)
    accounts, enough = pays + is_paid, _MOST * len(links)
    centre = max(sorted(accounts), key=accounts.__getitem__)
    if accounts[centre] >= max(enough, 3) and min(pays[centre], is_paid[centre]) > (accounts[centre] >= 8):
        return "gather-scatter"
    if pays[centre] >= max(enough, 2):
        return "fan-out"
    if is_paid[centre] >= max(enough, 2):
        return "fan-in"
    if looped := _in_cycles(links):
        return "cycle" if sum(accounts[account] == 2 for account in looped) >= len(accounts) / 2 else "mixed"
    if _is_scatter_gather(links, pays, is_paid):
        return "scatter-gather"
    if not pays.keys() & is_paid.keys():
        return "bipartite"
    relays = sum(pays[account] == is_paid[account] == 1 for account in accounts)
    return "chain" if relays >= _MOST * (len(links) - 1) else "stack"


def _is_scatter_gather(links: set[Link], pays: Counter[str], is_paid: Counter[str]) -> bool:
    origin, end = max(sorted(pays), key=pays.__getitem__), max(sorted(is_paid), key=is_paid.__getitem__)
    routes = sum((middle, end) in links for sender, middle in links if sender == origin)
    return routes >= 2 and pays[origin] + is_paid[end] >= _MOST * len(links)


def _in_cycles(links: set[Link]) -> set[str]:
    """What is left when accounts that only pay, or are only paid, are peeled off one by one."""
    payees, payers = defaultdict(set), defaultdict(set)
    for sender, receiver in links:
        payees[sender].add(receiver)
        payers[receiver].add(sender)
    left = {*payees, *payers}
    waiting = list(left)
    while waiting:
        account = waiting.pop()
        if account in left and not (payees[account] and payers[account]):
            left.remove(account)
            for other in payees[account] | payers[account]:
                payers[other].discard(account)
                payees[other].discard(account)
                waiting.append(other)
    return left
