"""The demo's transfers, with a patterns file that lists their laundering."""

from datetime import timedelta
from pathlib import Path

import polars as pl

from fraud_assets.domains.laundering.simulator import LABEL, START, simulate, write_transfers

_ROWS, _DAYS, _LABELLED_DAYS = 9_000, 20, 17


def write(folder: Path, seed: int) -> None:
    """The last days come in a file of their own, without labels: the new work."""
    transfers = simulate(_ROWS, seed, _DAYS, laundering_share=0.04)
    is_known = pl.col("Timestamp") < START + timedelta(_LABELLED_DAYS)
    write_transfers(transfers.filter(is_known), folder / "transfers.csv")
    write_transfers(transfers.filter(~is_known).drop(LABEL), folder / "new_transfers.csv")
    attempts = transfers.drop_nulls("attempt").partition_by("attempt", "shape", as_dict=True, include_key=False)
    blocks = [
        f"BEGIN LAUNDERING ATTEMPT - {shape}\n"
        + rows.write_csv(include_header=False, datetime_format="%Y/%m/%d %H:%M", float_precision=2)
        + f"END LAUNDERING ATTEMPT - {shape}\n"
        for (_, shape), rows in attempts.items()
    ]
    (folder / "patterns.txt").write_text("\n".join(blocks), "utf-8")
