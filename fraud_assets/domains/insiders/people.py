"""Keeps the rows that are people, judging by their figures and never by their names."""

import polars as pl

from fraud_assets.domains.insiders.sources import AMOUNTS, COUNTS, INSIDERS, PARTS
from fraud_assets.quality.checks import has_rows
from fraud_assets.quality.findings import Finding
from fraud_assets.tables.table import Build, Output, Table

_ROUNDING = 1  # dollar, for each figure in a sum
_NEAR, _FEWEST_OTHERS, _FEWEST_COLUMNS, _LINES_SHOWN = 0.1, 3, 2, 10
_MOST_TOTALS = 2
_GAPS = {f"{total}_gap": f"The stated {total}, less the sum of its parts." for total in PARTS}


def _amount(name: str) -> pl.Expr:
    return pl.col(name).fill_null(0).cast(pl.Float64)


def _is_total() -> pl.Expr:
    """Equal to the sum of the rest in two columns, or near it in most, since a faulty row spoils a column's sum.

    The rest leaves out rows of its own size or more, so that one total cannot hide another.
    """
    equal, near, filled = [], [], []
    for own in map(_amount, AMOUNTS):
        largest = [own.sort_by(own.abs(), descending=True).get(n, null_on_oob=True) for n in range(_MOST_TOTALS)]
        as_large = [pl.when(each.abs() >= (1 - _NEAR) * own.abs()).then(each) for each in largest]
        rest = own.sum() - pl.sum_horizontal(as_large)
        others = (own != 0).sum() - pl.sum_horizontal((each != 0).cast(pl.Int64) for each in as_large)
        filled.append((own != 0) & (others >= _FEWEST_OTHERS))
        gap = pl.when(filled[-1] & (own.abs() >= largest[-1].abs())).then((own - rest).abs())
        equal.append(gap <= _ROUNDING * others)
        near.append(gap <= _NEAR * own.abs())
    is_near = pl.sum_horizontal(near) > pl.max_horizontal(pl.sum_horizontal(filled) / 2, _FEWEST_COLUMNS)
    return (pl.sum_horizontal(equal) >= _FEWEST_COLUMNS) | is_near


def _why_no_person() -> pl.Expr:
    def lacks(*names: str) -> pl.Expr:
        return pl.all_horizontal(_amount(name) == 0 for name in names)

    personal = [name for name in (*AMOUNTS, *COUNTS) if name not in ("other", "total_payments")]
    # A missing address says nothing in a file that has none.
    has_no_address = pl.col("email_address").is_null() & (pl.col("email_address").count().over("source") > 0)
    return (
        pl.when(_is_total().over("source") | _is_total())
        .then(pl.lit("a row of totals: it equals the sum of the other rows"))
        .when(lacks(*AMOUNTS, *COUNTS))
        .then(pl.lit("an empty row: it has no amount and no count of e-mails"))
        .when(lacks(*personal) & (_amount("other") != 0) & has_no_address)
        .then(pl.lit("not a person: like a supplier, it has only other payments, and no pay, stock or e-mail"))
    )


def sort_rows(rows: pl.DataFrame) -> Output:
    judged = rows.with_columns(reason=_why_no_person())
    rejected = judged.drop_nulls("reason").select("source", "line", "reason", cells="name", bad=False)
    gaps = [
        (pl.col(total).fill_null(0) - pl.sum_horizontal(*parts).fill_null(0)).alias(gap)
        for gap, (total, parts) in zip(_GAPS, PARTS.items(), strict=True)
    ]
    adds_up = [pl.col(gap).abs() <= _ROUNDING * len(parts) for gap, parts in zip(_GAPS, PARTS.values(), strict=True)]
    people = judged.filter(pl.col("reason").is_null()).drop("reason").with_columns(gaps).sort("name")
    people = people.with_columns(adds_up=pl.all_horizontal(adds_up))
    return Output(people, [_sums_finding(people.filter(~pl.col("adds_up")))], rejected)


def _sums_finding(faulty: pl.DataFrame) -> Finding:
    if faulty.is_empty():
        return Finding("sums", "people", True, "Each person's parts add up to the stated totals.")
    places = faulty.sort("source", "line").select("source", "line").head(_LINES_SHOWN).rows()
    return Finding(
        "sums",
        "people",
        False,
        f"{faulty.height:,} rows have parts that do not add up to their totals, as when cells are shifted by a column: "
        f"{', '.join(f'{source}:{line}' for source, line in places)}. They are kept as written; "
        "`people` names them where adds_up is false.",
    )


def _build(build: Build) -> Output:
    return sort_rows(build.polars(INSIDERS.table))


PEOPLE = Table(
    "people",
    "One row a person. Totals, empty rows and suppliers are set aside.",
    _build,
    (INSIDERS.table,),
    key=("name",),
    checks=(has_rows(),),
    reports=("sums",),
    columns=_GAPS | {"adds_up": "Whether both totals equal the sum of their parts."},
)
