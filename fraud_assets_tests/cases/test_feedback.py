"""What decisions do to the next training, and what the report says when labels cannot carry a ranking."""

from dataclasses import replace

import duckdb
import numpy as np
import openpyxl
import polars as pl
import pytest

from fraud_assets.cli import main
from fraud_assets.core.home import Home
from fraud_assets.core.settings import ModelOptions
from fraud_assets.models.candidates import STANDARD_CANDIDATES
from fraud_assets.models.labels import label_tables
from fraud_assets.models.spec import Scoring
from fraud_assets.models.tables import scoring_tables
from fraud_assets.report.build import build_report
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.table import Build, Output, Place, Table
from fraud_assets_tests.cases.desk import read_sheet, write_csv
from harness.product import build, query

pytestmark = pytest.mark.slow

ROWS = 600
SPEC = Scoring(
    "order",
    judged=Casework("order", "evidence"),
    candidates=tuple(c for c in STANDARD_CANDIDATES if c.name == "logistic_regression"),
)
RANDOM = np.random.default_rng(0)
IDS = [f"o{number}" for number in range(ROWS)]
FEATURES = pl.DataFrame({"entity_id": IDS, **{name: RANDOM.normal(size=ROWS) for name in "abc"}})
TRUTH = (FEATURES["a"].to_numpy() + RANDOM.normal(size=ROWS) * 0.7 > 1).astype(int).tolist()
NOISE = RANDOM.permutation(TRUTH).tolist()


def published(root, labels, replaced=""):
    evidence = FEATURES.with_row_index("line", 2).with_columns(
        source=pl.lit("orders.csv"), other=pl.col("entity_id") == replaced
    )
    frames = {"features": FEATURES, "evidence": evidence, "labels": pl.DataFrame({"entity_id": IDS, "label": labels})}
    tables = [
        Table(name, name, lambda _, frame=frame: Output(frame), outside=lambda _: replaced)
        for name, frame in frames.items()
    ]
    declared = [*tables, *scoring_tables(SPEC, ModelOptions(), SPEC.judged)]
    domain = Domain("orders", "Orders", ModelOptions(), (), declared, Casework("order", "evidence"))
    build(Engine(domain, Place("orders", root, Home(root))))
    return build_report(Home(root), "orders")


def training_labels(root, labels, outcomes, drawn):
    """After 200 decisions, of which `drawn` are from the random sample."""
    lanes = ["random"] * drawn + ["queue"] * (200 - drawn)
    connection = duckdb.connect()
    connection.register("features", FEATURES)
    connection.register("labels", pl.DataFrame({"entity_id": IDS, "label": pl.Series(labels, dtype=pl.Int8)}))
    connection.register("decisions", pl.DataFrame({"entity_id": IDS[:200], "label": outcomes[:200], "lane": lanes}))
    output = label_tables(replace(SPEC, judged=None), 0.2)[-1].build(
        Build(Place("orders", root, Home(root)), connection, None, {})
    )
    return output, connection.sql(output.rows).pl()


def test_decisions_become_labels_of_the_next_training(tmp_path):
    new = {*IDS[-20:], *FEATURES.filter(pl.col("a") > 2)["entity_id"]}
    labels = [None if name in new else label for name, label in zip(IDS, TRUTH, strict=True)]
    assert "known positives" in published(tmp_path, labels).verdict
    workbook = tmp_path / "reports" / "orders" / "queue.xlsx"
    queued = [row["entity_id"] for row in read_sheet(workbook)]
    at_top = {name for (name,) in query(tmp_path, "orders", "SELECT entity_id FROM ranked WHERE rank <= 30")}
    assert len(queued) > 0.2 * len(new) and set(queued) == at_top & new
    version = query(tmp_path, "orders", "SELECT DISTINCT model_version FROM ranked")
    known = IDS[labels.index(1)]
    rows = [(queued[0], "confirmed"), (queued[1], "needs_documents"), (known, "cleared"), (queued[2], "confirmed")]
    path = write_csv(tmp_path / "decided.csv", ["entity_id", "outcome"], rows)
    assert main(["decide", "orders", str(path), "--home", str(tmp_path)]) == 0
    published(tmp_path, labels, replaced=queued[2])
    after = dict(query(tmp_path, "orders", "SELECT entity_id, label FROM ranked"))
    assert [after[name] for name, _ in rows] == [1, None, 0, None]
    assert query(tmp_path, "orders", "SELECT entity_id FROM training_labels WHERE only_trains") == [(queued[0],)]
    ((passed, detail),) = query(tmp_path, "orders", "SELECT passed, detail FROM findings WHERE check_name = 'feedback'")
    assert not passed and "1 more do not" in detail
    assert query(tmp_path, "orders", "SELECT DISTINCT model_version FROM ranked") != version
    assert [row["outcome"] for row in read_sheet(workbook) if row["entity_id"] == queued[0]] == ["confirmed"]


def test_without_signal_nobody_is_listed(tmp_path):
    receipt = published(tmp_path, NOISE)
    assert receipt.verdict.startswith("No signal") and receipt.open_cases == 0
    workbook = tmp_path / "reports" / "orders" / "queue.xlsx"
    assert read_sheet(workbook) == []
    assert openpyxl.load_workbook(workbook).sheetnames == ["Queue", "Read me"]
    assert not list(workbook.with_name("cases").iterdir())


@pytest.mark.parametrize(("drawn", "detail"), [(5, "from the random sample"), (40, "count as labels.")])
def test_decisions_alone_test_a_model_only_with_a_random_sample(tmp_path, drawn, detail):
    output, rows = training_labels(tmp_path, [None] * ROWS, TRUTH, drawn)
    assert detail in output.findings[0].detail
    assert rows["only_trains"].sum() == (200 if drawn == 5 else 0)


@pytest.mark.parametrize(("given", "drawn", "apart"), [(12, 40, 0), (12, 5, 200), (50, 40, 200)])
def test_decisions_test_models_only_where_the_extracts_have_too_few_labels(tmp_path, given, drawn, apart):
    known = [row for label in (0, 1) for row in [n for n in range(200, ROWS) if TRUTH[n] == label][:given]]
    labels = [TRUTH[row] if row in known else None for row in range(ROWS)]
    _, rows = training_labels(tmp_path, labels, TRUTH, drawn)
    assert (rows["label"].count(), rows["only_trains"].sum()) == (200 + 2 * given, apart)
