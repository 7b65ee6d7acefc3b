"""Synthetic claims: two labelled years and a new one. Fraud favours some covers, and other months each year."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from fraud_assets.domains.vehicle.sources import ADDRESS_CHANGES, MONTHS, RANGES, WEEKDAYS

_YEARS = (2021, 2022, 2023)


def write(folder: Path, seed: int, claims_a_year: int = 700, lasting_season: bool = False) -> None:
    random = np.random.default_rng(seed)
    for number, year in enumerate(_YEARS):
        claims = _claims(random, claims_a_year)
        first = number * claims_a_year + 1
        claims = claims.assign(Year=year, PolicyNumber=range(first, first + claims_a_year))
        if year != _YEARS[-1]:
            season = MONTHS[6:] if number % 2 and not lasting_season else MONTHS[:6]
            risk = _risk(claims) + 1.5 * claims["Month"].isin([month[:3] for month in season])
            claims["FraudFound_P"] = (random.random(claims_a_year) < expit(risk)).astype(int)
        claims.to_csv(folder / f"claims_{year}.csv", index=False)


def _risk(claims: pd.DataFrame) -> pd.Series:
    own_damage = (claims["Fault"] == "Policy Holder") & (claims["BasePolicy"] != "Liability")
    new_policy = claims["Days_Policy_Accident"] != "more than 30"
    just_moved = claims["AddressChange_Claim"].isin(ADDRESS_CHANGES[1:3])
    return -5 + 2.5 * own_damage + 2 * new_policy + 1.5 * just_moved - 1.5 * (claims["PoliceReportFiled"] == "Yes")


def _claims(random: np.random.Generator, count: int) -> pd.DataFrame:
    def mostly(usual: str | int, others: tuple, share: float) -> np.ndarray:
        return np.where(random.random(count) < share, usual, random.choice(others, count))

    accident = pd.DatetimeIndex(np.datetime64("2021-01-01") + random.integers(0, 365, count))
    claimed = accident + pd.to_timedelta(random.geometric(0.15, count) - 1, "D")
    age = random.triangular(18, 35, 80, count).astype(int)
    category = mostly("Sedan", ("Sport", "Utility"), 0.65)
    cover = random.choice(("Liability", "Collision", "All Perils"), count)
    policy_days = mostly("more than 30", RANGES["Days_Policy_Accident"], 0.9)
    columns = {name: random.choice(choices, count) for name, choices in RANGES.items()}
    for suffix, days in (("", accident), ("Claimed", claimed)):
        columns[f"Month{suffix}"] = np.array([month[:3] for month in MONTHS])[days.month - 1]
        columns[f"WeekOfMonth{suffix}"] = (days.day - 1) // 7 + 1
        columns[f"DayOfWeek{suffix}"] = np.array(WEEKDAYS)[days.day_of_week]
    columns |= {
        "Make": random.choice(("Ford", "Honda", "Mazda", "Toyota", "VW"), count),
        "AccidentArea": mostly("Urban", ("Rural",), 0.85),
        "Age": age,
        "AgeOfPolicyHolder": np.array(RANGES["AgeOfPolicyHolder"])[np.digitize(age, [18, 21, 26, 31, 36, 41, 51, 66])],
        "Fault": mostly("Policy Holder", ("Third Party",), 0.7),
        "BasePolicy": cover,
        "VehicleCategory": category,
        "PolicyType": category + " - " + cover,
        "RepNumber": random.integers(1, 9, count),
        "Deductible": mostly(400, (300, 500, 700), 0.9),
        "DriverRating": random.integers(1, 5, count),
        "Days_Policy_Accident": policy_days,
        "Days_Policy_Claim": policy_days,
        "PoliceReportFiled": mostly("No", ("Yes",), 0.8),
        "WitnessPresent": mostly("No", ("Yes",), 0.9),
        "AgentType": mostly("External", ("Internal",), 0.9),
        "AddressChange_Claim": mostly("no change", ADDRESS_CHANGES[1:], 0.8),
        "NumberOfCars": mostly("1 vehicle", RANGES["NumberOfCars"][1:], 0.9),
    }
    return pd.DataFrame(columns)
