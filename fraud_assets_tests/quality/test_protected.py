import numpy as np
import pandas as pd
import polars as pl
import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.features.notes import Note
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.screening import screen
from fraud_assets.models.spec import Scoring
from fraud_assets.quality.fairness import fairness
from fraud_assets.quality.protected import protected_kind

RANDOM = np.random.default_rng(0)
ADULTS, SMALL = pd.Series(RANDOM.integers(18, 80, 500)), pd.Series(RANDOM.integers(0, 15, 500))
BY_NAME = {
    "sex": "Geschlecht driver_sex InsuredGender is_female sexo Sex_Male applicantsex first_name",
    "age": "Age customer_age AgeOfPolicyHolder age_group DOB date_of_birth Alter age_at_claim x_age applicantage "
    "Età edad_cliente years_old BIRTHDT age_of_vehicle_owner",
    "race": "applicantrace Race ethnic_group Surname",
    "religion": "religion Konfession",
    "nationality": "nationality Staatsangehörigkeit country_of_birth native-country",
    "marital status": "MaritalStatus is_married Familienstand",
    "pregnancy": "pregnant is_pregnant",
    "disability": "disability has_disability is_disabled",
}
NOT_BY_NAME = """trace_id Sussex mileage average coverage usage page account_age_days AgeOfVehicle customer_account_age
avg_bene_age pct_female_patients card_disabled ip_country manager alternative_address policy_age
Fahrzeug_Alter edad_del_vehiculo idade_da_conta age_du_compte vehicle_years_old merchant_age_months user_age_days
man_hours good_faith_estimate dob_match date_of_birth_distinct_emails_4w n_female_patients last_name_matches"""
BY_VALUES = [
    ("marital status", "husband,wife,own-child,unmarried,not-in-family,other-relative"),
    ("marital status", "Single,Married"),
    ("religion", "Muslim,Christian,None,Other"),
    ("religion", "católico,musulmán,otro"),
    ("marital status", "gehuwd,ongehuwd"),
    ("race", "White,Black,Asian,Hispanic"),
    ("sex", "M,F,U"),
    ("sex", "männlich,weiblich,divers"),
    ("sex", "Mr.,Mrs.,Dr."),
    ("nationality", "German,Syrian,Polish,Turkish"),
    ("pregnancy", "pregnant,not pregnant"),
    (None, "white,black,red,blue"),
    (None, "S,M,L"),
    (None, "single,double,suite"),
    (None, "Visa,Mastercard,American Express"),
    (None, "A,B,C,D,E,F"),
    (None, "OH,MS,NY"),
    (None, "yes,no"),
]


@pytest.mark.parametrize("kind", BY_NAME)
def test_an_attribute_is_known_by_its_name(kind):
    assert {name: protected_kind(name, ADULTS) for name in BY_NAME[kind].split()} == dict.fromkeys(
        BY_NAME[kind].split(), kind
    )


@pytest.mark.parametrize("values", [ADULTS, SMALL], ids=["like ages", "unlike ages"])
def test_a_things_age_and_a_patient_mix_are_no_attributes(values):
    assert [name for name in NOT_BY_NAME.split() if protected_kind(name, values)] == []


@pytest.mark.parametrize(("kind", "levels"), BY_VALUES)
def test_an_attribute_is_known_by_its_values(kind, levels):
    assert protected_kind("x7", pd.Series(levels.split(",") * 20, dtype="category")) == kind


def test_an_age_is_known_in_bands_and_in_days():
    bands = pd.Series(["18-25", "26-40", "41+"] * 20, dtype="category")
    assert [protected_kind(name, bands) for name in ("car_driver_age", "age_at_claim", "car_age")] == [
        "age",
        "age",
        None,
    ]
    assert protected_kind("age_in_days", ADULTS * 365) == "age"


def test_free_text_that_is_named_for_an_attribute_is_left_out():
    texts = pd.Categorical([f"note number {number}" for number in range(40)])
    features = pd.DataFrame({"amount": RANDOM.normal(size=40).astype("f4"), "disability_notes": texts, "memo": texts})
    notes = {name: Note(name, "text") for name in ("disability_notes", "memo")}
    data = Dataset(pl.Series(range(40)), features, np.empty(0, np.int8), notes=notes)
    assert screen(Scoring("case"), data).text == ["memo"]


def screened(*admitted):
    notes = [
        Note("amount_against_peers", origins=("amount", "x7")),
        Note("days_old", origins=("date_of_birth",)),
        Note("age_of_patients", is_summary=True),
    ]
    features = pd.DataFrame({name: RANDOM.normal(50, size=40) for name in ("amount", *(n.feature for n in notes))})
    features = features.astype("f4").assign(x7=pd.Categorical(["Muslim", "Hindu"] * 20))
    data = Dataset(pl.Series(range(40)), features, np.empty(0, np.int8), notes={note.feature: note for note in notes})
    return screen(Scoring("case", admitted=admitted), data)


def test_what_is_made_from_an_attribute_is_left_out_with_it_unless_that_is_admitted():
    assert screened().allowed == ["amount", "age_of_patients"]
    assert screened("age").allowed == ["amount", "days_old", "age_of_patients"]
    assert screened("X7").allowed == ["amount", "amount_against_peers", "age_of_patients", "x7"]
    with pytest.raises(UserError, match="names agee"):
        screened("agee")


def test_the_audit_shows_a_group_that_a_proxy_puts_in_the_queue():
    minority = RANDOM.random(2000) < 0.2
    used = pd.DataFrame({"noise": RANDOM.normal(size=2000), "district": RANDOM.normal(size=2000) + 2 * minority})
    protected = pd.DataFrame(
        {"faith": pd.Categorical(np.where(minority, "small", "large")), "age": np.resize(ADULTS, 2000)}
    )
    queued = (used["district"] > used["district"].quantile(0.95)).to_numpy()
    rows, (by_faith, by_age) = fairness(protected, used, queued, np.full(2000, np.nan))
    assert rows.filter("is_overrepresented").select("group_name", "cases", "queued", "proxies").rows() == [
        ("small", minority.sum(), queued[minority].sum(), ["district"])
    ]
    assert not by_faith.passed and "district" in by_faith.detail and "small" not in by_faith.detail
    assert by_age.passed and rows.filter(attribute="age")["cases"].sum() == 2000
