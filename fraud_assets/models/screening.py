"""Which columns may rank: not leaks, not protected attributes, and nothing that is made from either."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.ingest.columns import plain_name
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.spec import Scoring
from fraud_assets.models.text import text_leak
from fraud_assets.quality.identifiers import IDENTIFIER
from fraud_assets.quality.leakage import find_leaks
from fraud_assets.quality.protected import KINDS, protected_kind


@dataclass(frozen=True)
class Screening:
    allowed: list[str]
    text: list[str]  # allowed too, but only to candidates that read text
    leaks: dict[str, str]  # each with the reason; those that the domain declares are among them
    protected: dict[str, str]  # each with its kind, admitted or not
    barred: dict[str, str]  # the leaks, and the protected columns that are not admitted
    examined: int  # how many columns were tested for leaks
    trusted: list[str]


def screen(spec: Scoring, data: Dataset) -> Screening:
    """`data` is a training set, so that new work changes no verdict."""
    roles = {name: "context" if name in spec.context else data.note(name).role for name in data.features}
    features = [name for name, role in roles.items() if role == "feature"]
    texts = [name for name, role in roles.items() if role == "text"]
    trusted = _named([*features, *texts], spec.trusted)
    examined = [name for name in features if name not in {*spec.barred, *trusted} and not data.note(name).is_past]
    leaks = _leaks(data.testable, examined) | {name: why for name, why in spec.barred.items() if name in roles}
    if (testable := data.testable).is_learnable:
        untrusted = [name for name in texts if name not in trusted]
        leaks |= {name: why for name in untrusted if (why := text_leak(testable.labelled[name], testable.labels))}
    spreading = {name: why for name, why in leaks.items() if not why.startswith(IDENTIFIER)}
    for name, origin in _made_from(data, features, spreading.__contains__).items():
        leaks.setdefault(name, f"is made from {origin}, which {leaks[origin]}")
    protected, unlawful = _protected(spec, data, list(roles))
    barred = leaks | unlawful
    allowed = [name for name in features if name not in barred]
    text = [name for name in texts if name not in barred]
    if not allowed and not (text and data.testable.is_learnable):
        raise UserError(
            f"No column is left to rank by. Left out as identifiers, leaks or protected: {', '.join(barred) or 'none'}."
            + " Text alone cannot be ranked without labels." * bool(text)
        )
    return Screening(allowed, text, leaks, protected, barred, len(examined), trusted)


def _leaks(data: Dataset, columns: list[str]) -> dict[str, str]:
    derived = [name for name in columns if data.note(name).origins]
    if not data.is_learnable:
        return find_leaks(data.features[columns], filed=data.filed, derived=derived)
    filed = None if data.filed is None else data.filed[: len(data.labels)].argsort().argsort()
    entities = [name for name in columns if data.note(name).is_entity]
    return find_leaks(data.labelled[columns], data.labels, filed, data.time, derived, entities)


def _protected(spec: Scoring, data: Dataset, columns: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The kind of each protected column, and why those that are not admitted are barred."""
    own = [name for name in columns if not data.note(name).is_summary]
    given = {name: data.features[name] for name in own if not data.note(name).origins}
    # An origin need not be a feature itself: a date of birth is none.
    given |= {origin: None for name in own for origin in data.note(name).made_from if origin not in data.features}
    kinds = {name: kind for name, column in given.items() if (kind := protected_kind(name, column))}
    if unknown := [each for each in spec.admitted if not _named([*KINDS, *data.features, *given], [each])]:
        raise UserError(
            f"`admit_protected` in {SETTINGS_FILE} names {unknown[0]}, which is no feature, and none of: "
            f"{', '.join(KINDS)}."
        )
    unlawful = {name for name, kind in kinds.items() if not _named([name, kind], spec.admitted)}
    barred = {name: f"tells {kinds[name]}, a protected attribute" for name in own if name in unlawful}
    for name, origin in _made_from(data, own, unlawful.__contains__).items():
        if not _named([name], spec.admitted):
            barred[name] = f"is made from {origin}, which tells {kinds[origin]}, a protected attribute"
    sources = _made_from(data, own, kinds.__contains__)
    return {name: kinds[sources.get(name, name)] for name in own if name in kinds or name in sources}, barred


def _made_from(data: Dataset, columns: Iterable[str], is_wanted: Callable[[str], bool]) -> dict[str, str]:
    """Each of the columns that derives from a wanted one, by any number of steps, with that one."""

    def ancestors(name: str, seen: frozenset[str]) -> list[str]:
        parents = [each for each in data.note(name).made_from if each not in seen]
        return [*parents, *(older for each in parents for older in ancestors(each, seen | {each}))]

    found = {name: next(filter(is_wanted, ancestors(name, frozenset([name]))), None) for name in columns}
    return {name: origin for name, origin in found.items() if origin}


def _named(names: Iterable[str], setting: Iterable[str]) -> list[str]:
    wanted = {plain_name(name) or name for name in setting}
    return [name for name in names if (plain_name(name) or name) in wanted]
