"""Reads the label column as 0 and 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.domains.custom.layout import role_names
from fraud_assets.domains.custom.options import Options
from fraud_assets.ingest.columns import Column
from fraud_assets.ingest.infer import count_values

_FRAUD = ("fraud", "fraudulent", "chargeback", "deceptive", "fake", "illicit", "phishing", "scam", "spam")
_HONEST = (
    *("legit", "legitimate", "genuine", "honest", "normal", "ok", "not fraud", "no fraud", "non fraud"),
    *("clean", "ham", "licit", "real", "truthful", "valid"),
)
_UNDECIDED = ("?", "unk", "unkn", "unknown", "unlabeled", "unlabelled", "unreviewed", "open", "pending")
_YES, _NO = r"^(1(,0+)?|y|t|yes|true)$", r"^(0(,0+)?|n|f|no|false)$"


def _folded(text: pl.Expr) -> pl.Expr:
    plain = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"(\w)[\s_-]+", "${1} ")
    return plain.str.strip_chars().str.replace(r"\.0*$", "")


@dataclass(frozen=True)
class Label:
    name: str
    fraud: tuple[str, ...] = ()  # without any, the column holds yes and no
    honest: tuple[str, ...] = ()  # without any, every other value

    @property
    def column(self) -> Column:
        return Column(self.name, "text" if self.fraud else "flag", "1 is fraud, 0 is honest.", is_label=True)

    @property
    def flag(self) -> pl.Expr:
        cell = pl.col(self.name)
        if not self.fraud:
            return cell
        is_honest = _is_among(cell, self.honest) if self.honest else cell.is_not_null()
        return pl.when(_is_among(cell, self.fraud)).then(1).when(is_honest).then(0).cast(pl.Int8).alias(self.name)


def _is_among(cell: pl.Expr, values: Sequence[str]) -> pl.Expr:
    return _folded(cell).is_in(pl.select(_folded(pl.lit(pl.Series(values)))).to_series().to_list())


def read_label(name: str, files: Mapping[str, pa.ChunkedArray], options: Options) -> Label:
    counts, value = count_values(list(files.values())), pl.col("value")

    def rows(chosen: pl.Expr) -> int:
        return int(counts.filter(chosen)["rows"].sum())

    filled = rows(value.is_not_null())
    if options.fraud_value:
        if filled and not rows(_is_among(value, options.fraud_value)):
            raise UserError(f"No row's {options.label} has the `fraud_value` of {SETTINGS_FILE}.")
        _refuse_other_spellings(files, options)
        return Label(name, options.fraud_value, options.honest_value)
    is_yes, is_no = (_folded(value).str.contains(words) for words in (_YES, _NO))
    # Of labels such as 1 and 2, the rarer is the other class. Rejected as slips, its rows would take every fraud away.
    has_other_class = not (rows(is_yes) and rows(is_no)) and rows(~(is_yes | is_no) & (pl.col("rows") > 1))
    if 2 * rows(is_yes | is_no) >= filled and not has_other_class:
        return Label(name)
    if filled == rows(_is_among(value, (*_FRAUD, *_HONEST, *_UNDECIDED))):
        return Label(name, _FRAUD, _HONEST)
    raise UserError(
        f"{options.label} holds {counts.height:,} different values, and not yes and no. "
        f"Say which means fraud with `fraud_value` in {SETTINGS_FILE}."
    )


def as_written(options: Options, rows: pl.DataFrame) -> pl.DataFrame:
    """Published rows as a file would hold them, for a home that has no record of its files."""
    names = role_names(options)
    if options.fraud_value and names["label"] in rows.columns:
        words = {1: options.fraud_value[0], 0: (*options.honest_value, "honest")[0]}
        rows = rows.with_columns(pl.col(names["label"]).replace_strict(words, default=None))
    return rows.rename({"entity_id": options.id})


def _refuse_other_spellings(files: Mapping[str, pa.ChunkedArray], options: Options) -> None:
    """A file of 1 and 0, beside one that says Chargeback, would have no fraud in it."""
    value = pl.col("value")
    found = {name: count_values([cells]) for name, cells in files.items()}
    with_fraud = [name for name, own in found.items() if own.filter(_is_among(value, options.fraud_value)).height]
    known = [
        *options.fraud_value,
        *options.honest_value,
        *(each for name in with_fraud for each in found[name]["value"]),
    ]
    is_yes = _folded(value).str.contains(_YES) & _folded(value).str.contains(_NO).any()  # 1 alone may be beside 2
    for name, own in found.items():
        if own.filter(
            (is_yes | _is_among(value, ("fraud", "fraudulent", "yes", "true"))) & ~_is_among(value, known)
        ).height:
            raise UserError(
                f"{name} spells {options.label} in another way: some rows say yes or fraud, which is not the "
                f"`fraud_value` of {SETTINGS_FILE}. Add that spelling to it."
            )
