import pickle
from pathlib import Path

import pandas as pd
import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.domains.insiders import SCORING
from fraud_assets.domains.insiders.pickled import MAX_BYTES, read_pickle
from fraud_assets.domains.insiders.sample import insiders
from fraud_assets.domains.insiders.sources import AMOUNTS
from fraud_assets_tests.marks import needs_public_data
from harness.product import PUBLIC, build, engine_for, query, stage

ROWS = insiders(3, 40)


def as_pickle(rows, protocol):
    people = rows.astype(object).where(rows.notna(), "NaN").to_dict("index")
    for row in people.values():
        row["poi"] = {1: True, 0: False}.get(row["poi"], "NaN")
    return pickle.dumps(people, protocol)


def built(folder, content, upto="people"):
    (folder / "data" / "insiders").mkdir(parents=True)
    (folder / "data" / "insiders" / "extract").write_bytes(content.encode() if isinstance(content, str) else content)
    return build(engine_for("insiders", folder / "data", folder / "home"), upto)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return stage(built(tmp_path_factory.mktemp("clean"), ROWS.to_csv()), "people")


@pytest.mark.parametrize(
    "content",
    [
        as_pickle(ROWS, 0),
        as_pickle(ROWS, 0).replace(b"\n", b"\r\n"),
        as_pickle(ROWS, 1),
        as_pickle(ROWS, 2),
        as_pickle(ROWS, 5),
        ROWS.to_csv(index_label=""),
        ROWS.to_csv(index_label="", lineterminator=",\n"),
        ROWS.to_csv(index_label="Unnamed: 0", na_rep="NaN"),
        ROWS.reset_index().to_csv(),
    ],
    ids=["pickle 0", "CRLF", "pickle 1", "pickle 2", "pickle 5", "unnamed", "trailing comma", "pandas", "numbered"],
)
@pytest.mark.slow
def test_every_form_gives_the_same_people(tmp_path, clean, content):
    assert clean.height == 40
    assert stage(built(tmp_path, content), "people").equals(clean)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_runs_no_code(tmp_path, protocol):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    for trap in (Trap(), {"EMP1": {"salary": Trap()}}):
        with pytest.raises(UserError, match="could run code"):
            read_pickle(pickle.dumps(trap, protocol))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (as_pickle(ROWS, 0)[:-200], "truncated"),
        (b"\x80\x04\x8d" + (2**62).to_bytes(8, "little") + b"x.", "truncated"),
        (b"\x80\x02}r\xff\xff\xff\x7f.", "empty"),
        (pickle.dumps({"EMP1": {"salary": {"deeper": 1}}}), "not a dict of names"),
        (pickle.dumps(dict.fromkeys(range(5_000), dict.fromkeys(range(1_000)))), "500,000 cells"),
        (pickle.dumps({"EMP1": {"salary": "9" * 1_000}}), "300 characters"),
        (b"\x80\x02" + b"}" * MAX_BYTES, "2 MB"),
    ],
    ids=["cut", "huge length", "huge memo", "nested", "one row many times", "long value", "large"],
)
def test_a_faulty_pickle_is_refused_with_its_cause(content, cause):
    with pytest.raises(UserError, match=cause):
        read_pickle(content)


@pytest.mark.slow
def test_rows_are_set_aside_by_their_figures_and_shifted_ones_are_reported(tmp_path):
    rows = ROWS.drop("ALL STAFF").assign(email_address="on file")
    rows.loc["VENDOR", ["other", "total_payments"]] = 5_000
    rows.loc["CONSULTANT", ["other", "total_payments", "email_address"]] = 5_000, 5_000, "on file"
    rows.loc["BLANK", "poi"] = 0
    rows.loc["CHIEF", list(AMOUNTS)] = 100 * rows.loc["EMP1002", list(AMOUNTS)]
    total = rows[list(AMOUNTS)].sum().to_frame("EMP0000").T
    rows.loc["EMP1001", list(AMOUNTS)] = rows.loc["EMP1001", list(AMOUNTS)].shift(1)
    engine = built(tmp_path, pd.concat([total, rows]).to_csv())
    people, made = stage(engine, "people"), engine.store.get("people", None)
    rejected = pd.read_parquet(engine.store.path(made, "rejected"))
    assert {name: reason.split(":")[0] for name, reason in zip(rejected.cells, rejected.reason, strict=True)} == {
        "EMP0000": "a row of totals",
        "VENDOR": "not a person",
        "BLANK": "an empty row",
    }
    assert people.filter(adds_up=False)["name"].to_list() == ["EMP1001"]
    (finding,) = (finding for finding in made.findings if finding.check_name == "sums")
    assert not finding.passed and "extract:3" in finding.detail and "EMP1001" not in finding.detail


@pytest.mark.slow
def test_one_total_does_not_hide_another(tmp_path, clean):
    rows = pd.concat([ROWS.loc[["ALL STAFF"]].rename({"ALL STAFF": "EVERYONE"}), ROWS])
    assert stage(built(tmp_path, rows.to_csv()), "people")["name"].equals(clean["name"])


@pytest.mark.slow
def test_ratios_are_shares_of_mail_and_unknown_without_it(tmp_path):
    rows = ROWS[:3].assign(
        from_messages=[40, 0, None], from_this_person_to_poi=[10, 0, None], to_messages=50, from_poi_to_this_person=5
    )
    features = stage(built(tmp_path, rows.to_csv(), "features"), "features")
    assert features.select("ratio_to_poi", "ratio_from_poi").rows() == [(0.25, 0.1), (None, 0.1), (None, 0.1)]
    assert {name for name in features.columns if "poi" in name} == set(SCORING.barred)


@pytest.mark.slow
def test_the_demo_ranks_without_label_derived_features(demo):
    home = demo("insiders")
    assert query(home, "insiders", "SELECT count(*), count(label) FROM ranked") == [(200, 180)]
    assert query(home, "insiders", "SELECT avg(label) FROM ranked WHERE rank <= 20")[0][0] > 0.6
    used = {name for (name,) in query(home, "insiders", "SELECT feature FROM importance")}
    assert "bonus" in used and not used & set(SCORING.barred)


@needs_public_data
@pytest.mark.slow
def test_the_public_pickle(tmp_path):
    engine = build(engine_for("insiders", PUBLIC, tmp_path), "published_model")
    people, published = stage(engine, "people"), stage(engine, "published_model").filter(metric="f1")
    assert (people.height, people["poi"].sum(), people["adds_up"].sum()) == (143, 18, 141)
    assert published["people"].item() == 86
    assert published["value"].item() == pytest.approx(0.369, abs=0.04)
