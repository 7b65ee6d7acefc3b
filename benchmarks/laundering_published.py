"""The published protocol on one of IBM's files, such as HI-Small_Trans.csv.

By time, the first 60% train, the next 20% choose the threshold with the best F1, and the last 20% are measured.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.domains.laundering.evaluation import THIN_TAIL
from fraud_assets.domains.laundering.simulator import simulate, write_transfers
from fraud_assets.domains.laundering.trees import XGBOOST
from fraud_assets.domains.laundering.trials import TEST, VALIDATION
from fraud_assets.models.dataset import load_dataset
from fraud_assets.models.metrics import Curve, ranking_estimates, threshold_estimates
from fraud_assets.models.training import train
from fraud_assets.models.trials import Trial, time_blocks
from fraud_assets.quality.samples import has_both_classes
from harness.product import build, engine_for

_OWN_VALUES = ("amount_usd", "payment_format", "payment_currency", "changes_currency", "same_account", "same_bank")
_TABLES = ("features", "training_labels", "evidence", "days")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transfers", type=Path, nargs="?", help="without it, a million simulated transfers")
    given = parser.parse_args().transfers
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "data", "laundering")).mkdir(parents=True)
        if given:
            shutil.copy(given, folder)
        else:
            write_transfers(simulate(1_000_000, seed=102), folder / "transfers.csv")
        (folder.parent / SETTINGS_FILE).write_text("[laundering]\nrefit_growth = 0", "utf-8")  # no label waits
        engine = engine_for("laundering", folder.parent, Path(scratch, "home"))
        for name in _TABLES:
            build(engine, name)
        with engine.reading(_TABLES) as connection:
            data, tail = load_dataset(connection, "features"), connection.sql(THIN_TAIL).pl().to_series()
    fifth, labels = time_blocks(data.time), data.labels
    early, late = np.flatnonzero((fifth < VALIDATION) & (data.time > 0)), np.flatnonzero(fifth >= VALIDATION)
    if not all(has_both_classes(labels[rows]) for rows in (early, fifth == VALIDATION, fifth == TEST)):
        parser.error("each of the three parts needs ten laundering and ten legitimate transfers")
    is_test, in_tail = fifth[late] == TEST, data.ids.gather(late).is_in(tail.implode()).to_numpy()
    # Nothing is tuned, so the trial needs no split of its own.
    trial = Trial("forward", early, late, [(early, early)])
    for name, columns in (("With graph features", list(data.features)), ("XGBoost alone", list(_OWN_VALUES))):
        scores = train(XGBOOST, data, [trial], columns)[0].test_scores
        threshold = Curve.of(labels[late[~is_test]], scores[~is_test]).threshold_for_f(1)
        for days, rows in (("all days", is_test), ("without a thin tail", is_test & ~in_tail)):
            measured = threshold_estimates(labels[late[rows]], scores[rows] >= threshold)
            measured |= ranking_estimates(Curve.of(labels[late[rows]], scores[rows]), 0.05)
            figures = ["{} {:.3f} ({:.3f} to {:.3f})".format(m, *measured[m]) for m in ("f1", "average_precision")]
            print(f"{name}, {days}: {', '.join(figures)}")


if __name__ == "__main__":
    main()
