"""The public sets of the own-data benchmark, each with some labels withheld."""

import shutil
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl


@dataclass(frozen=True)
class OwnSet:
    name: str
    pattern: str  # of its files in the public folder
    id: str
    label: str
    fraud: str
    honest: str
    is_withheld: Callable[[pl.DataFrame], pl.Series]  # given the first file that has the column `split_by`
    split_by: str
    time: str | None = None
    label_delay: str | None = None
    children: str | None = None  # the file of its claims; a case without any has nothing to be judged by

    @property
    def settings(self) -> str:
        given = {name: getattr(self, name) for name in ("id", "label", "time", "label_delay")}
        return f"[custom.{self.name}]\n" + "".join(f'{name} = "{value}"\n' for name, value in given.items() if value)


def _a_quarter(ids: pl.Series) -> pl.Series:
    return pl.Series([zlib.crc32(each.encode()) % 4 == 0 for each in ids])


SETS = {
    each.name: each
    for each in (
        OwnSet(
            "cards",
            "own/cards/*",
            "TRANSACTION_ID",
            "TX_FRAUD",
            "1",
            "0",
            lambda rows: rows["TX_DATETIME"] >= "2018-05-25",
            "TX_DATETIME",
            "TX_DATETIME",
            "7 days",
        ),
        OwnSet("sales", "own/sales/*", "report", "Insp", "fraud", "ok", lambda r: _a_quarter(r["report"]), "Insp"),
        OwnSet(
            "reviews",
            "own/reviews/*",
            "review_id",
            "deceptive",
            "deceptive",
            "truthful",
            lambda rows: rows["hotel"] >= rows["hotel"].unique().sort()[-4],
            "hotel",
        ),
        OwnSet(
            "insurance",
            "own/insurance/*",
            "CustomerID",
            "ReportedFraud",
            "Y",
            "N",
            lambda rows: rows["DateOfIncident"].str.to_date("%d-%m-%Y") >= date(2015, 2, 16),
            "DateOfIncident",
            "DateOfIncident",
        ),
        OwnSet(
            "providers",
            "medicare/Train*",
            "Provider",
            "PotentialFraud",
            "Yes",
            "No",
            lambda rows: _a_quarter(rows["Provider"]),
            "PotentialFraud",
            children="medicare/Train_Inpatient*",
        ),
    )
}


def write_blind(own: OwnSet, public: Path, data: Path) -> pl.DataFrame:
    """Copies the files as they are, but for the withheld labels. Gives those, as `entity_id` and `truth`."""
    folder = data / own.name
    folder.mkdir(parents=True)
    (data / "fraud-assets.toml").write_text(own.settings)
    paths = sorted(public.glob(own.pattern))
    frames = {path: pl.read_csv(path, infer_schema=False) for path in paths if path.suffix != ".zip"}
    split = next(rows for rows in frames.values() if own.split_by in rows.columns)
    path, rows = next((path, rows) for path, rows in frames.items() if own.label in rows.columns)
    label = pl.col(own.label)
    is_withheld = pl.col(own.id).is_in(split.filter(own.is_withheld(split))[own.id].implode())
    is_withheld &= label.is_in([own.fraud, own.honest])
    rows.with_columns(pl.when(~is_withheld).then(label)).write_csv(folder / path.name.removesuffix(".gz"))
    for other in set(paths) - {path}:
        shutil.copyfile(other, folder / other.name)
    return rows.filter(is_withheld).select(entity_id=own.id, truth=label == own.fraud)
