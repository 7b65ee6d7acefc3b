"""Each trial's race: all candidates are fitted on a part of its training rows, and only the best on all of them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from fraud_assets.models.blend import blend
from fraud_assets.models.candidates import Candidate
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.plan import Plan
from fraud_assets.models.training import Fit, Trainer

_MEASURED = ("cross_validation", "holdout", "forward")


def select(candidates: Sequence[Candidate], data: Dataset, plan: Plan) -> list[Fit]:
    """For each trial, the blend of the winners."""
    trainer, numbers = Trainer(data, plan.columns), range(len(plan.trials))
    entrants = {each.name: each for each in candidates if each.selectable and each.name in plan.columns}
    pairs = list(product(numbers, entrants))
    fits = dict(zip(pairs, trainer.validate([(entrants[name], plan.trials[n]) for n, name in pairs]), strict=True))
    blends = [
        blend({name: fits[n, name].validation_scores for name in entrants}, plan.labels[plan.trials[n].validation])
        for n in numbers
    ]
    pairs = [(n, name) for n, name in pairs if name in blends[n].weights or plan.trials[n].protocol in _MEASURED]
    tested = trainer.test([(entrants[x], plan.trials[n], fits[n, x], x in blends[n].weights) for n, x in pairs])
    fits |= zip(pairs, tested, strict=True)
    selected = []
    for number, unfitted in enumerate(blends):
        won = {name: fits[number, name] for name in unfitted.weights}
        model = replace(unfitted, members={name: fit.model for name, fit in won.items()})
        selected.append(
            Fit(
                model,
                {name: fit.settings for name, fit in won.items()},
                model.combine({name: fit.validation_scores for name, fit in won.items()}),
                model.combine({name: fit.test_scores for name, fit in won.items()}),
                entrants={name: replace(fits[number, name], model=None) for name in entrants},
            )
        )
    return selected


def compare(candidate: Candidate, data: Dataset, plan: Plan, selected: Sequence[Fit] = ()) -> dict[int, Fit]:
    """Its scores in each trial that is measured. Only in cross-validation may a fit on fewer rows stand in."""
    trainer = Trainer(data, plan.columns)
    trials = {number: trial for number, trial in enumerate(plan.trials) if trial.protocol in _MEASURED}
    if candidate.selectable:
        fits = {number: selected[number].entrants[candidate.name] for number in trials}
    else:
        fits = dict(zip(trials, trainer.validate([(candidate, trial) for trial in trials.values()]), strict=True))
    in_full = {n: candidate.always_in_full or trial.protocol != "cross_validation" for n, trial in trials.items()}
    due = [n for n, fit in fits.items() if not candidate.selectable or (in_full[n] and not fit.is_full)]
    fits |= zip(due, trainer.test([(candidate, trials[n], fits[n], in_full[n]) for n in due]), strict=True)
    return {number: replace(fit, model=None) for number, fit in fits.items()}
