import json
import random
import re
from dataclasses import replace
from datetime import date, timedelta

import polars as pl
import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest import deliveries, parts
from fraud_assets.ingest.columns import Column, Source
from fraud_assets.ingest.intake import Intake
from fraud_assets.tables.deliveries import remove_deliveries, scratch_place, start_afresh, store_of
from fraud_assets.tables.table import Build
from fraud_assets_tests.ingest.office import Office

PERSON, AMOUNT = Column("person", "id", ""), Column("amount", "money", "", nullable=False)
LABEL = Column("fraud", "flag", "", required=False, is_label=True)
LEDGER = Source(
    "ledger", "", (PERSON, Column("day", "date", ""), AMOUNT, LABEL), subject=("person",), year_column="day"
)
CLAIMS = Source("claims", "", (Column("claim", "id", ""), PERSON, AMOUNT, LABEL), key=("claim",))
PEOPLE = Source("people", "", (PERSON, Column("town", "text", "")), key=("person",), required=False)


def month(number, year=2023, people="ab"):
    return [f"{who},{year}-{number:02}-{day:02},{day}" for day in (3, 10, 17, 24) for who in people]


JAN, FEB, MAR = month(1), month(2), month(3)
ODD, LATE = ["a,2023-01-01,1", *JAN, "a,2023-01-30,2"], "a,2023-01-11,10"
TEN = [f"c{n},a,{n + 1}" for n in range(10)]


@pytest.fixture
def ledger(tmp_path):
    return Office(tmp_path, (LEDGER,), "person,day,amount")


@pytest.fixture
def claims(tmp_path):
    return Office(tmp_path, (CLAIMS, PEOPLE), "claim,person,amount")


def changed(rows, place, amount=99):
    return [f"{row.rpartition(',')[0]},{amount}" if n == place % len(rows) else row for n, row in enumerate(rows)]


def dated(rows, place, day):
    return [re.sub(",.*,", f",{day},", row) if n == place % len(rows) else row for n, row in enumerate(rows)]


def follow_cure(office, error):
    """Does what the message says first."""
    remove_deliveries(office.place, re.findall('remove toy "(.*?)"', str(error.value)))
    office.put(**dict.fromkeys(re.findall(r"take (\w+)\.csv out", str(error.value))))


def test_archived_files_keep_their_rows_and_a_late_row_joins_its_year(ledger):
    old, new = month(1, 2022), [*month(1, 2024), "a,2022-01-10,5"]
    assert ledger.run(old=old) == sorted(old)
    assert ledger.run(old=None, new=new) == sorted(old + new)
    assert ledger.run(new=None) == sorted(old + new)
    assert ledger.failed == []


# The first version of a file, the second, and the rows after both.
OVERWRITTEN = {
    "by next month's": (JAN, FEB, JAN + FEB),
    "by next month's with a late row": (JAN, [*FEB, "a,2023-01-11,7"], [*JAN, *FEB, "a,2023-01-11,7"]),
    "from the last day on, with a late row": (JAN, [*JAN[-2:], *FEB, "a,2023-01-10,7"], [*JAN, *FEB, "a,2023-01-10,7"]),
    "by a cumulative export": (JAN, JAN + FEB, JAN + FEB),
    "by a rolling window": (JAN + FEB, FEB + MAR, JAN + FEB + MAR),
    "by a rolling window with a correction": (JAN + FEB, changed(FEB, 3) + MAR, JAN + changed(FEB, 3) + MAR),
    "sorted otherwise": (JAN, JAN[::-1], JAN),
    "with an amount changed": (JAN, changed(JAN, 3), changed(JAN, 3)),
    "with its first amount changed": (JAN[::2], changed(JAN[::2], 0), changed(JAN[::2], 0)),
    "with every amount changed": (JAN, [f"{row}0" for row in JAN], [f"{row}0" for row in JAN]),
    "with a row deleted": (JAN, JAN[:3] + JAN[4:], JAN[:3] + JAN[4:]),
    "with a twin deleted": ([*JAN, JAN[2]], JAN, JAN),
    "with a mistyped year corrected": ([*JAN, "a,2203-02-01,1"], [*JAN, "a,2023-02-01,1"], [*JAN, "a,2023-02-01,1"]),
    "with its first date moved in": (JAN, dated(JAN, 0, "2023-01-12"), dated(JAN, 0, "2023-01-12")),
    "with its last date moved on": (ODD, dated(ODD, -1, "2023-02-02") + MAR, dated(ODD, -1, "2023-02-02") + MAR),
    "with a possible year corrected": (["a,2021-01-11,7", *JAN], [*JAN, "a,2023-01-11,7"], [*JAN, "a,2023-01-11,7"]),
    "with its first date moved back": (ODD, dated(ODD, 0, "2022-12-30"), dated(ODD, 0, "2022-12-30")),
    "by a rolling window with a late regular row": (JAN + FEB, [*FEB, *MAR, LATE], [*JAN, *FEB, *MAR, LATE]),
    "with most amounts changed": (
        JAN,
        [*JAN[:2], *(f"{r}0" for r in JAN[2:])],
        [*JAN[:2], *(f"{r}0" for r in JAN[2:])],
    ),
    "by another person's": (JAN, ["c,2023-01-11,7"], [*JAN, "c,2023-01-11,7"]),
    "by a rolling window that corrects the last row": (ODD, changed(ODD, -1)[3:] + FEB, changed(ODD, -1) + FEB),
    "cut short": (JAN + FEB, JAN, JAN + FEB),
    "without a person": (JAN, month(1, people="a"), JAN),
    "without a year": (month(1, 2022) + JAN + month(1, 2024), month(1, 2022) + month(1, 2024), None),
}


@pytest.mark.parametrize("how", OVERWRITTEN)
@pytest.mark.slow
def test_a_file_that_is_overwritten_loses_nothing_and_doubles_nothing(ledger, how):
    first, second, after = OVERWRITTEN[how]
    ledger.run(f=first)
    assert ledger.run(f=second) == sorted(after or first)
    assert not ledger.rejected["bad"].any()
    origins = [row for frame in ledger.frames() for row in frame.select("source", "line").rows()]
    assert len(set(origins)) == len(origins)
    assert ledger.run(f=None) == sorted(after or first)


@pytest.mark.parametrize("seed", range(4))
def test_overwritten_exports_by_the_day_of_entry_stop_and_add_up_with_the_setting(ledger, seed):
    def entered_in(*months):
        return sorted(row for row, day in entered.items() if day.month in months)

    draw, entered = random.Random(seed), {}
    for number in range(360):
        day = date(2023, 1, 1) + timedelta(number // 3)
        entered[f"{draw.choice('ab')},{day},{number + 1}"] = day + timedelta(draw.randrange(10))
    ledger.run(f=entered_in(1, 2))
    with pytest.raises(UserError, match="has moved on"):
        ledger.run(f=entered_in(2, 3))
    ledger.settings = {"deliveries": {"ledger": "add"}}
    assert ledger.run() == entered_in(1, 2, 3)
    assert ledger.run(f=entered_in(3, 4)) == entered_in(1, 2, 3, 4)


UNCLEAR = {
    "a late row or a correction": (JAN, [*FEB, "a,2023-01-10,7"], "has others for their days"),
    "every date moved": (
        JAN,
        [row.replace("-01-0", "-01-1").replace("0,", "1,").replace("7,", "8,").replace("4,", "5,") for row in JAN],
        "has others for their days",
    ),
    "a gap": (JAN + FEB, [*JAN[:2], *FEB[-2:], *MAR], "lacks most"),
    "a window that lacks a row": (JAN + FEB, FEB[:3] + FEB[4:] + MAR, "has moved on"),
    "a window that repeats the first rows": (JAN + FEB, [*JAN[:2], *FEB, *MAR], "has moved on"),
    "one id changed": (JAN, month(1, people="ac"), "under new ids"),
    "every id changed": (JAN, month(1, people="cd"), "under new ids"),
}


@pytest.mark.parametrize("how", UNCLEAR)
@pytest.mark.slow
def test_a_change_that_could_mean_either_stops_and_each_cure_works_and_keeps_earlier_months(ledger, how):
    (first, second, cause), earlier = UNCLEAR[how], ["a,2022-06-01,5"]
    ledger.run(f=earlier)
    ledger.run(f=first)
    with pytest.raises(UserError, match=cause) as error:
        ledger.run(f=second)
    ledger.settings = {"deliveries": {"ledger": re.findall(r'deliveries.ledger = "(\w+)"', str(error.value))[-1]}}
    assert ledger.run(publishes=False) == sorted({*earlier, *first, *second})
    ledger.settings = {}
    follow_cure(ledger, error)
    assert ledger.run() == sorted(earlier + second)


def test_the_same_rows_in_another_year_stay_with_a_finding(ledger):
    ledger.run(f=month(1, 2022))
    assert ledger.run(f=JAN) == sorted(month(1, 2022) + JAN)
    assert '"f.csv (delivery 1)"' in ledger.failed[0]


# The files that are there, and the one that joins them.
DISAGREEING = {
    "with the earlier of two": ({"jan": JAN, "feb": FEB}, changed(JAN, 3) + FEB + MAR),
    "in a date": ({"jan": JAN}, dated(JAN, 3, "2023-01-12") + FEB),
    "and lacks a row": ({"jan": JAN}, changed(JAN[:4] + JAN[5:], 2) + FEB),
}


@pytest.mark.parametrize("is_published", [False, True])
@pytest.mark.parametrize("how", DISAGREEING)
@pytest.mark.slow
def test_an_export_that_disagrees_with_one_beside_it_stops_and_the_cure_works(ledger, how, is_published):
    files, later = DISAGREEING[how]
    ledger.run(publishes=is_published, **files)
    with pytest.raises(UserError, match=r"q1\.csv repeats rows of jan\.csv, but differs") as error:
        ledger.run(q1=later)
    follow_cure(ledger, error)
    assert ledger.run() == sorted(later)


def test_files_that_an_earlier_release_counted_side_by_side_are_compared(ledger):
    ledger.settings = {"deliveries": {"ledger": "add"}}
    ledger.run(v1=JAN, v2=changed(JAN, 3))
    store = store_of(ledger.place)
    record = store.read(deliveries.ACCEPTED)
    upgraded = [replace(each, reading=deliveries.FROM_WAREHOUSE) for each in record.deliveries]
    store.write(deliveries.ACCEPTED, replace(record, deliveries=upgraded))
    ledger.settings = {}
    with pytest.raises(UserError, match="differs from 1") as error:
        ledger.run()
    follow_cure(ledger, error)
    assert ledger.run() == sorted(changed(JAN, 3))


def test_a_row_that_a_renamed_export_lacks_stays_with_the_command_that_removes_it(ledger):
    ledger.run(jan=[*JAN, "a,2023-01-12,5"])
    assert ledger.run(jan=None, feb=JAN + FEB) == sorted([*JAN, "a,2023-01-12,5", *FEB])
    assert ledger.failed[0].startswith("1 rows") and 'remove toy "jan.csv (delivery 1)"' in ledger.failed[0]


def test_identical_rows_both_stay_when_the_next_export_repeats_only_one(ledger):
    ledger.run(jan=[*JAN, JAN[-1]])
    assert ledger.run(jan=None, feb=[JAN[-1], *FEB]) == sorted([*JAN, JAN[-1], *FEB])


def test_a_renamed_export_may_correct_a_date(ledger):
    ledger.run(jan=JAN)
    later = dated(JAN, 3, "2023-01-12") + FEB
    assert ledger.run(jan=None, feb=later) == sorted(later)


def test_rows_without_dates_are_not_replaced_by_next_months_that_share_one_by_chance(tmp_path):
    items = Office(tmp_path, (Source("items", "", (PERSON, AMOUNT), subject=("person",)),), "person,amount")
    items.run(f=["a,1", "a,2", "b,3", "b,4"])
    for later in (["a,1", "a,5", "b,6"], ["a,5", "b,6"]):
        with pytest.raises(UserError, match=r"deliveries\.items"):
            items.run(f=later)


def test_a_corrected_key_stops_and_the_cure_works(claims):
    claims.run(f=TEN)
    later = [*TEN[:9], "c90,a,10"]
    with pytest.raises(UserError, match="under new ids") as error:
        claims.run(f=later)
    follow_cure(claims, error)
    assert claims.run() == later


@pytest.mark.parametrize(("office", "rows"), [("claims", TEN), ("ledger", JAN)])
def test_a_version_without_the_label_column_keeps_the_labels_and_an_empty_one_clears_them(request, office, rows):
    office = request.getfixturevalue(office)
    labelled = sorted([*(f"{row},1" for row in rows[:3]), *rows[3:]])
    office.run(f="\n".join([f"{office.header},fraud", *(f"{row}," for row in rows[3:]), *(f"{r},1" for r in rows[:3])]))
    assert (office.run(f=rows), office.failed) == (labelled, [])
    assert office.run(f="\n".join([f"{office.header},fraud", *(f"{row}," for row in rows)])) == sorted(rows)


def test_rows_that_a_changed_file_dropped_are_named_with_the_command_that_removes_them(ledger):
    ledger.run(f=JAN)
    ledger.run(f=month(1, people="a"))
    assert len(ledger.failed) == 1 and "4 rows" in ledger.failed[0] and '"f.csv (delivery 1)"' in ledger.failed[0]
    remove_deliveries(ledger.place, ["f.csv (delivery 1)"])
    assert (ledger.run(), ledger.failed) == (month(1, people="a"), [])


def test_a_renamed_export_takes_its_rows_along_and_may_correct_them(ledger):
    ledger.run(jan=JAN)
    assert ledger.run(jan=None, feb=changed(JAN, 3)[::-1] + FEB) == sorted(changed(JAN, 3) + FEB)
    assert set(ledger.frames()[0]["source"]) == {"feb.csv"} and ledger.rejected.is_empty()
    assert len(list(store_of(ledger.place).path.glob("*.parquet"))) == 1


def test_two_versions_side_by_side_stop_the_run_unless_a_rule_is_set(ledger):
    with pytest.raises(UserError, match=r"v2\.csv repeats rows of v1\.csv, but differs from 1 of them, .* line 5"):
        ledger.run(v1=JAN, v2=changed(JAN, 3) + FEB)
    ledger.settings = {"deliveries": {"ledger": "amend"}}
    assert ledger.run() == sorted(changed(JAN, 3) + FEB)
    ledger.settings |= {"max_rejected_share": 0.1}  # both files are read again
    assert ledger.run() == sorted(changed(JAN, 3) + FEB)


def test_one_persons_rows_sent_again_with_a_correction_never_count_twice(ledger):
    ledger.run(everyone=JAN)
    again = changed(month(1, people="a"), 0)
    with pytest.raises(UserError, match=r"a\.csv repeats rows of everyone\.csv, but differs"):
        ledger.run(a=again)
    assert ledger.run(everyone=None) == sorted(again + month(1, people="b"))


def test_by_the_rule_replace_a_file_takes_the_place_of_its_period(ledger):
    ledger.settings = {"deliveries": {"ledger": "replace"}}
    ledger.run(q=JAN + FEB + MAR)
    restated = ["c,2023-02-01,1", "c,2023-02-28,2"]
    assert ledger.run(feb=restated) == sorted(JAN + restated + MAR)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_exports_of_one_ledger_add_up_to_it_however_they_come_and_go(ledger, seed):
    draw, start = random.Random(seed), date(2022, 12, 1)
    days = [
        [f"{draw.choice('abc')},{start + timedelta(n)},{draw.randint(1, 2)}" for _ in range(draw.randint(0, 4))]
        for n in range(60)
    ]
    seen, present = set(), set()
    for _ in range(6):
        first = draw.randrange(45)
        span = range(first, first + draw.randint(5, 15))
        rows = [row for n in span for row in days[n]]
        name, gone = draw.choice("fgh"), {each for each in sorted(present) if draw.random() < 0.4}
        seen, present = seen | set(span), present - gone | {name}
        files = dict.fromkeys(gone) | {name: draw.sample(rows, len(rows))}
        assert ledger.run(**files) == sorted(row for n in seen for row in days[n])


def test_a_file_that_was_never_published_does_not_stick(ledger):
    ledger.run(f=JAN)
    ledger.run(publishes=False, f=changed(JAN, 3), bad=FEB)
    assert ledger.run(f=JAN, bad=None) == sorted(JAN)


def test_a_kill_at_any_write_leaves_the_last_record_and_the_next_run_completes(ledger, monkeypatch):
    ledger.run(f=JAN + FEB)
    write, writes = parts.put_in_place, 0
    ledger.put(f=changed(FEB, 3) + MAR)

    def dying(allowed):
        def put(draft, target):
            nonlocal writes
            writes += 1
            if writes > allowed:
                raise KeyboardInterrupt
            write(draft, target)

        return put

    accepted = (store_of(ledger.place).path / deliveries.ACCEPTED).read_text()
    for allowed in range(5):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            writes = 0
            (store_of(ledger.place).path / deliveries.PENDING).unlink(missing_ok=True)
            for module in ("fraud_assets.core.home", "fraud_assets.ingest.parts"):
                patch.setattr(f"{module}.put_in_place", dying(allowed))
            ledger.run()
        assert (store_of(ledger.place).path / deliveries.ACCEPTED).read_text() == accepted
    assert ledger.run() == sorted(JAN + changed(FEB, 3) + MAR)


def test_a_changed_setting_reads_the_folder_again_and_leaves_archived_rows(ledger):
    ledger.settings = {"date_order": "mdy"}
    ledger.run(old=["a,01/02/2023,1"], new=["a,03/04/2023,2"])
    ledger.settings = {"date_order": "dmy"}
    assert ledger.run(old=None) == ["a,2023-01-02,1", "a,2023-04-03,2"]


def test_only_the_amended_year_changes_its_version_and_each_year_tells_of_its_own_rows(ledger):
    def versions():
        return ledger.tables()[0].outside(ledger.place)

    rows = [*month(1, 2022), *JAN, "a,2023-01-01,x"]
    ledger.put(f=rows, again=JAN[:2])
    before = versions()
    ledger.run()
    assert versions() == before
    assert [ledger.outputs["ledger", year].rejected.height for year in (2022, 2023)] == [0, 3]
    assert ledger.outputs["ledger", 2022].findings[0].detail.startswith("8 rows read from 1 extracts = 8 kept")
    ledger.run(f=changed(rows, 12))
    assert [year for year, version in versions().items() if version != before[year]] == [2023]


def test_a_later_label_joins_its_row_and_amends_an_earlier_one(ledger):
    def labelled(*labels):
        return "\n".join(["person,day,amount,fraud", *(f"{row},{y}" for row, y in zip(JAN, labels, strict=False))])

    ledger.run(f=JAN)
    ledger.run(first=labelled(1, 1))
    assert ledger.run(first=None, second=labelled(0, "")) == sorted([f"{JAN[0]},0", f"{JAN[1]},1", *JAN[2:]])
    assert ledger.failed == []


def test_a_row_with_a_key_amends_and_keeps_its_label_and_no_row_leaves(claims):
    claims.run(z="claim,person,amount,fraud\n" + "\n".join(f"{row},1" for row in TEN))
    assert claims.run(a=[*changed(TEN[:2], 0), "d,b,1"]) == [*(f"{row},1" for row in changed(TEN, 0)), "d,b,1"]
    assert claims.rejected.select("reason", "bad").row(0) == ("was amended by a row in a.csv", False)
    assert len(claims.run(z=None, a=["e,b,1"])) == 12
    remove_deliveries(claims.place, ["a.csv"])
    assert claims.run(a=None) == [f"{row},1" for row in TEN]


def test_an_export_that_numbers_other_rows_alike_amends_nothing_unasked(claims):
    claims.run(first=TEN)
    others = [f"c{n},b,50" for n in range(10)]
    with pytest.raises(UserError, match=r"10 of the claim values of first\.csv.*deliveries\.claims"):
        claims.run(first=None, second=others)
    claims.settings = {"deliveries": {"claims": "amend"}}
    assert claims.run() == others


def test_a_delivered_id_stays_and_a_later_spelling_is_a_stored_alias(ledger):
    ledger.run(a=["7,2020-01-01,1"])
    assert ledger.run(b=["0007,2021-01-01,1"]) == ["7,2020-01-01,1", "7,2021-01-01,1"]
    assert "b.csv spells 1 ids of person in another way" in ledger.outputs["ledger", 2021].findings[-1].detail
    assert json.loads((store_of(ledger.place).path / deliveries.ACCEPTED).read_text())["aliases"] == {
        "person": {"0007": "7"}
    }
    remove_deliveries(ledger.place, ["a.csv"])
    assert ledger.run(a=None, c=["07,2022-01-01,1"]) == ["7,2021-01-01,1", "7,2022-01-01,1"]
    ledger.settings = {"exact_ids": True}
    assert ledger.run() == ["0007,2021-01-01,1", "07,2022-01-01,1"]


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [("007", "7 8", "007 8"), ("7", "007", "007"), ("A1", "a1", "A1"), ("007 7 008", "7 8", "007 7 008")],
)
def test_ids_are_one_unless_a_file_holds_both_spellings(claims, first, second, kept):
    files = {name: [f"{each},a,1" for each in ids.split()] for name, ids in (("f", first), ("g", second))}
    assert claims.run(**files) == sorted(f"{each},a,1" for each in kept.split())


def test_ids_are_matched_across_sources(claims):
    claims.run(f=["c1,7,1"])
    claims.run(people="person,town\n0007,Ely\n")
    assert claims.frames("people")[0]["person"].to_list() == ["7"]


def test_a_broken_file_fails_its_own_source_alone(claims):
    claims.put(f=TEN, people="person,town\na,Ely\nb,x,y\nc,x,y\nd,Ely\n")
    first, second = claims.tables()
    assert pl.read_parquet(first.build(Build(claims.place, None, None, {})).rows).height == 10
    with pytest.raises(UserError, match=r"people\.csv"):
        second.build(Build(claims.place, None, None, {}))


def test_files_can_be_tried_on_the_side(ledger, tmp_path):
    ledger.run(f=JAN)
    (tmp_path / "new.csv").write_text("\n".join([ledger.header, JAN[0], *FEB]))
    scratch_place(ledger.place.home, "toy", [tmp_path / "new.csv"], tmp_path / "side")
    side = Office(tmp_path / "side", ledger.sources, ledger.header)
    assert side.run() == sorted(JAN + FEB)
    assert (side.frames()[0]["source"] == "new.csv").sum() == 9
    assert ledger.run() == sorted(JAN)


@pytest.mark.parametrize(("text", "message"), [('{"format_version": 2}', "later release"), ("{", "damaged")])
def test_a_record_that_cannot_be_read_is_named(ledger, text, message):
    ledger.run(f=JAN)
    (store_of(ledger.place).path / deliveries.ACCEPTED).write_text(text)
    with pytest.raises(UserError, match=message):
        ledger.run()


def test_one_feed_has_one_order_of_dates_also_when_its_file_is_overwritten(ledger):
    ledger.run(f=["a,28/02/2023,1"])
    assert ledger.run(f=["a,05/03/2023,2"]) == ["a,2023-02-28,1", "a,2023-03-05,2"]
    with pytest.raises(UserError, match="One feed has one order"):
        ledger.run(f=["a,03/28/2023,3"])


def test_a_folder_that_is_written_anew_can_start_afresh(ledger):
    ledger.run(f=JAN)
    ledger.put(f=FEB)
    start_afresh(ledger.place)
    assert ledger.run() == sorted(FEB)


@pytest.mark.parametrize("is_archived", [False, True])
@pytest.mark.parametrize("rule", ["amend", "add"])
@pytest.mark.slow
def test_a_file_of_corrections_under_a_new_name_stops_until_a_rule_says_what_it_means(ledger, is_archived, rule):
    ledger.run(jan=JAN, feb=FEB)
    fixes = [changed(JAN, 3)[3], changed(FEB, 4)[4]]
    with pytest.raises(UserError, match=r"fix\.csv looks like a correction of 1 rows of feb\.csv, such as its line 6"):
        ledger.run(fix=fixes, **({"jan": None} if is_archived else {}))
    ledger.settings = {"deliveries": {"ledger": rule}}
    assert ledger.run() == sorted(changed(JAN, 3) + changed(FEB, 4) if rule == "amend" else JAN + FEB + fixes)


def test_an_export_that_corrects_most_rows_of_one_beside_it_stops(ledger):
    ledger.run(jan=[*JAN, "a,2023-01-11,5", "b,2023-01-12,5"])
    with pytest.raises(UserError, match=r"deliveries\.ledger"):
        ledger.run(again=[JAN[0], *(f"{row}0" for row in JAN[1:-1]), JAN[-1]])


def test_a_file_whose_keys_start_again_stops_but_one_with_a_column_changed_throughout_amends(claims):
    claims.run(f=[f"{n},p{n % 3},{n + 1}" for n in range(10)])
    doubled = [f"{n},p{n % 3},{n + 1}0" for n in range(10)]
    assert claims.run(f=doubled) == doubled
    with pytest.raises(UserError, match=r"f\.csv has 8 of the claim values of f\.csv \(delivery 2\)"):
        claims.run(f=[f"{n},p{n % 2},{n + 7}" for n in range(8)])


def test_a_table_of_one_value_may_change_in_every_row(tmp_path):
    towns = Office(tmp_path, (PEOPLE,), "person,town")
    towns.run(f=["a,Ely", "b,Bath", "c,Wells"])
    assert towns.run(f=["a,York", "b,Hull", "c,Ely"]) == ["a,York", "b,Hull", "c,Ely"]


KIND = Column("kind", "category", "")
MOVES = Source("moves", "", (PERSON, Column("day", "date", ""), AMOUNT, KIND, LABEL), subject=("person",))
TAGGED = replace(MOVES, columns=(Column("tag", "id", ""), *MOVES.columns), subject=(), key=("tag",))
TIMED = replace(MOVES, subject=("person", "day"), identity=("person", "day", "amount"))


@pytest.mark.parametrize(("seed", "source"), [(0, MOVES), (1, TAGGED), (2, TIMED)])
@pytest.mark.slow
def test_merging_only_what_a_delivery_meets_equals_merging_everything(tmp_path, seed, source):
    draw, names = random.Random(seed), [column.name for column in source.columns]
    office = Office(tmp_path, (source,), ",".join(names), {"deliveries": {"moves": "amend"}, "max_rejected_share": 1})

    def row(n, step):
        cells = {"tag": n, "person": draw.choice(["", "00"]) * (step == 5) + str(n % 3), "amount": n % 7}
        cells |= {"day": date(2023, 1, 1) + timedelta(n // 2), "fraud": draw.choice(["", "", 1])}
        return ",".join(str(cells.get(name, "Cash" if step < 6 else "CASH")) for name in names)

    present = set()
    for step in range(9):
        first, name = draw.randrange(70), draw.choice("abcdef")
        gone = {each for each in sorted(present) if draw.random() < 0.2}
        office.run(**dict.fromkeys(gone) | {name: [row(n, step) for n in range(first, first + draw.randint(3, 16))]})
        present, store = present - gone | {name}, store_of(office.place)
        intake = Intake(store, store.read(deliveries.ACCEPTED), [source], DomainOptions(**office.settings))
        whole = intake.merged(source, intake.record.deliveries)
        assert office.frames()[0].equals(whole.rows) and office.rejected.equals(whole.rejected)


def test_a_later_file_merges_only_those_that_it_meets(tmp_path, monkeypatch):
    moves, merged = Office(tmp_path, (MOVES,), "person,day,amount,kind"), []
    moves.run(**{name: [f"{row},Cash" for row in rows] for name, rows in (("a", JAN), ("b", JAN[:2]), ("c", FEB))})
    merge = Intake.merged
    monkeypatch.setattr(Intake, "merged", lambda *given: merged.append([e.name for e in given[2]]) or merge(*given))
    assert len(moves.run(d=[f"{row},Cash" for row in MAR])) == 24 and merged == []
    assert len(moves.run(e=[f"{FEB[0]},Cash"])) == 24 and merged == [["c.csv", "e.csv"]]


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("suffix", ["json", "parquet"])
def test_a_damaged_cache_is_made_again(ledger, suffix, share):
    ledger.run(publishes=False, a=JAN + FEB, b=FEB + MAR)
    (store_of(ledger.place).path / deliveries.PENDING).unlink()
    cached = list((ledger.place.home.root / "cache").rglob(f"*.{suffix}"))
    for path in cached:
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert len(cached) > 3 and ledger.run() == sorted(JAN + FEB + MAR)


def test_removed_rows_stay_nowhere_in_the_home(ledger):
    ledger.run(a=JAN, b=[*JAN, "secret,2023-02-01,1"])
    ledger.put(b=None)
    remove_deliveries(ledger.place, ["b.csv"])
    assert ledger.run() == sorted(JAN)
    stored = [pl.read_parquet(path) for path in ledger.place.home.root.rglob("*.parquet")]
    assert stored and not any("secret" in rows.write_csv() for rows in stored)
