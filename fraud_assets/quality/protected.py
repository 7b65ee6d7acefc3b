"""Finds the columns that say who a person is, such as their sex, age or religion, by name or by values."""

import re
import unicodedata

import pandas as pd

from fraud_assets.ingest.columns import words

AGE = "age"

# In English, German, French, Spanish, Portuguese, Italian and Dutch, without accents.
_NAMES = {
    "sex": "sex|gender|male|female|man(?! hours?| days?)|woman|geschlecht|sexe|sexo|genero|sesso|geslacht|salutation"
    "|anrede|((first|given) ?name|forename|vorname|prenom|voornaam)$",
    AGE: "age|dob|birth|birth(date|dt|day|year|yr)|dateofbirth|yearofbirth|yob|born|senior ?citizen|elderly"
    "|altersgruppe|geburts(datum|jahr|tag)|naissance|nacimiento|nascimento|nascita|geboorte(datum|jaar)",
    "race": r"race(?! track| course)|racial|ethnic\w*|hispanic|latino|caste|skin colou?r|rasse|ethni[ea]|razz?a|raca"
    "|etnia|etniciteit|((last|family) ?name|surname|nachname|apellidos?|sobrenome|cognome|achternaam)$",
    "religion": r"religi\w+|(?<!good )(?<!bad )faith|creed|konfession|geloof|godsdienst",
    "nationality": r"nationali\w+|nacionali\w+|nazionalita|citizen(ship)?|native country|national origin|birthplace"
    r"|(country|place) of birth|birth (country|place)|foreigner|foreign worker|immigra\w+|migrant|staatsangeh\w+"
    "|cittadinanza|(native|first|home) language|mother tongue",
    "marital status": r"marital\w*|marriage|(un)?married|divorced|widow(ed|er)?|(civil|family) status|familienstand"
    "|(etat|estado) civil|stato civile|burgerlijke staat",
    "pregnancy": r"pregnan\w+|maternity|schwanger\w*|enceinte|grossesse|embaraz\w+|gravid\w+|zwanger\w*"
    "|incinta|gestante",
    "disability": r"disabilit\w+|handicap\w*|(schwer)?behinder\w+|discapaci\w+|deficiencia|wheelchair"
    "|^(is )?disabled$",
    "sexual orientation": r"sexual ?orientation|sexuality|lgbt\w*|transgender",
}
_PERSON = (
    "applicant|customer|cust|client|user|member|holder|cardholder|policyholder|insured|claimant|driver|borrower|owner"
    "|employee|person|patient|suspect|buyer|seller|payer|payee|sender|receiver|kunden?|fahrer|conducteur"
    "|conductor|cliente|klant"
)
_SUFFIX = "group|band|range|bracket|code|cd|desc|status|flag|type|category|cat|years|yrs"
# A name may run its words together, as `applicantrace` does.
_NAMED = {
    kind: re.compile(rf"\b(is|has|{_PERSON})?s?({names})({_SUFFIX})?\d*\b") for kind, names in reversed(_NAMES.items())
}
# Of many people, or a check on an attribute that does not tell it.
_SUMMARY = re.compile(
    r"\b(avg|average|mean|median|pct|percent|share|proportion|fraction|count|distinct|mix)\b(?!.*\b(by|per|for)\b)"
    r"|^(n|num|number of) |\b((mis)?match(es)?|verified)$"
)
_THING = (
    "account|acct|vehicle|veh|car|auto|policy|card|device|domain|e?mail|phone|building|property|house|loan|claim"
    "|business|company|listing|product|invoice|konto|fahrzeug|compte|vehicule|cuenta|vehiculo|conta|veiculo|conto"
    "|veicolo|rekening|voertuig"
)
_AGE_WORD = re.compile(r"\b(ages|years old|(lebens)?alter|edad|idade|età|leeftijd)(?![^\W\d])")
# What says nothing of whose age it is: "of the", "at claim", and "policy" in "policy holder".
_FILLER = re.compile(r"\b(of|the|in|de[lrs]?|d[uoa]|la|van) | at .*|\w+ (?=(holder|owner)\b)")
_BARE_AGE = re.compile(rf"age( ({_SUFFIX}))?")
_IN_A_YEAR = {"month": 12, "week": 52, "day": 365, "hour": 8_760, "minute": 525_600, "second": 31_536_000}

# For each kind: values that can mean little else, and values that count only beside those.
_VALUES = {
    "sex": (
        "male|female|man|woman|men|women|mannlich|weiblich|homme|femme|masculin[oe]?|fem[ie]nin[oe]?|hombre|mujer"
        "|maschio|femmina|uomo|donna|homem|mulher|vrouw|mr|mrs|ms|miss|herr|frau|madame|monsieur",
        "",
    ),
    "race": (
        "caucasian|hispanic|latin[oa]|african american|native american|american indian|pacific islander|asian"
        "|indigenous|aboriginal|black (african|caribbean|british)|white british",
        "white|black|black or african american|mixed",
    ),
    "religion": (
        "muslim|islam(ic)?|christian(ity)?|catholic|protestant|jewish|judaism|hindu(ism)?|buddhis[tm]|sikh(ism)?"
        "|atheist|agnostic|katholisch|evangelisch|muslimisch|musulman[oae]?|muculman[oa]|moslim|catholique"
        "|catt?olic[oa]|katholiek|chretien(ne)?|crist(ian[oa]|ao)|christlich|judisch|juif|judi[oa]",
        "orthodox",
    ),
    "nationality": (
        "citizen|non ?citizen|foreign national|permanent resident|refugee|american|british|irish|canadian|mexican"
        "|brazilian|indian|pakistani|nigerian|syrian|afghan|filipino|somali|moroccan|egyptian|australian|iranian|iraqi",
        "german|french|italian|spanish|polish|romanian|turkish|russian|ukrainian|chinese|japanese|dutch|greek",
    ),
    "marital status": (
        "(un|never )?married|divorced|widow(ed|er)?|husband|wife|spouse|ledig|verheiratet|geschieden|verwitwet"
        "|celibataire|mariee?|casad[oa]|soltei?r[oa]|divorciad[oa]|viu[dv][oa]|veuve|sposat[oa]|celibe|nubile"
        "|(on)?gehuwd",
        "single|separated|own child|not in family|other relative",
    ),
    "pregnancy": ("pregnant|schwanger", ""),
    "disability": ("disability|wheelchair|blind|deaf|(visually|hearing) impaired", ""),
    "sexual orientation": ("heterosexual|homosexual|bisexual|gay|lesbian", "straight"),
}
_TELLING_WORD = re.compile(rf"(?i)\b({'|'.join(telling for telling, _ in _VALUES.values())})s?\b")
_SEX_CODES = ({"m", "f"}, {"m", "w"}, {"m", "v"}, {"h", "f"})
_NO_ANSWER = {"u", "x", "d", "o", "n", "no", "none", "other", "unknown", "not stated", "prefer not to say", ""}
_MOST_VALUES = 250

KINDS = tuple(_NAMES)


def protected_kind(name: str, column: pd.Series | None = None) -> str | None:
    """Which protected attribute the column holds, if any."""
    return _by_name(_plain(_AGE_WORD.sub("age", words(name))), column) or (
        None if column is None else _by_values(column)
    )


def without_protected_words(text: str) -> str:
    """So that no model of text learns from words such as "husband" or "Muslim"."""
    return _TELLING_WORD.sub(" ", text)


def _by_name(name: str, column: pd.Series | None) -> str | None:
    if _SUMMARY.search(name):
        return None
    kind = next((kind for kind, pattern in _NAMED.items() if pattern.search(name)), None)
    return None if kind == AGE and re.search(r"\bage\d*\b", name) and not _is_a_persons_age(name, column) else kind


def _is_a_persons_age(name: str, column: pd.Series | None) -> bool:
    """Accounts and vehicles have ages too. The word beside "age" decides, and where that leaves it open, the values."""
    name = _FILLER.sub("", name)
    of_a_person, of_a_thing = (
        re.search(rf"\b({each})s? age\d*\b|\bage ({each})s?\b", name) for each in (_PERSON, _THING)
    )
    # A customer's age in days is more often that of their account.
    in_a_year = next((count for unit, count in _IN_A_YEAR.items() if re.search(rf"\b{unit}s?\b", name)), 1)
    if _BARE_AGE.fullmatch(name) or (of_a_person and in_a_year == 1):
        return True
    if of_a_thing:
        return False
    if column is None or not pd.api.types.is_numeric_dtype(column) or not column.notna().any():
        return in_a_year == 1 and not re.search(rf"\b({_THING})s?\b", name)
    young, old = column.quantile([0.1, 0.99]) / in_a_year
    return bool(young >= 15 and old <= 110)


def _by_values(column: pd.Series) -> str | None:
    """Half of the rows that give an answer, or half of the answers, must be words of one kind."""
    if pd.api.types.is_numeric_dtype(column):
        return None
    counts = column.value_counts()
    counts = counts[counts > 0]
    if not 0 < len(counts) <= _MOST_VALUES:
        return None
    counts = counts.groupby([_plain(str(value)) for value in counts.index]).sum().drop([*_NO_ANSWER], errors="ignore")
    if set(counts.index) in _SEX_CODES:
        return "sex"
    for kind, (telling, others) in _VALUES.items():
        is_telling = counts.index.str.fullmatch(rf"(?:not |no )?(?:{telling})(?: (?:or|civ|af|spouse|pac)\b.*)?")
        known = counts[is_telling | counts.index.str.fullmatch(others)]
        if is_telling.any() and (2 * known.sum() > counts.sum() or 2 * len(known) >= len(counts)):
            return kind
    return None


def _plain(text: str) -> str:
    return words("".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)))
