"""The claims extract, and the number that stands for each of its ranges."""

import re

from fraud_assets.ingest.columns import Column, Source

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAYS = ("none", "1 to 7", "8 to 15", "15 to 30", "more than 30")
RANGES = {
    "VehiclePrice": (
        *("less than 20000", "20000 to 29000", "30000 to 39000"),
        *("40000 to 59000", "60000 to 69000", "more than 69000"),
    ),
    "Days_Policy_Accident": _DAYS,
    "Days_Policy_Claim": _DAYS,
    "PastNumberOfClaims": ("none", "1", "2 to 4", "more than 4"),
    "AgeOfVehicle": ("new", "1 year", *(f"{years} years" for years in range(2, 8)), "more than 7"),
    "AgeOfPolicyHolder": (
        *("16 to 17", "18 to 20", "21 to 25", "26 to 30", "31 to 35"),
        *("36 to 40", "41 to 50", "51 to 65", "over 65"),
    ),
    "NumberOfSuppliments": ("none", "1 to 2", "3 to 5", "more than 5"),
    "NumberOfCars": ("1 vehicle", "2 vehicles", "3 to 4", "5 to 8", "more than 8"),
}
ADDRESS_CHANGES = ("no change", "under 6 months", "1 year", "2 to 3 years", "4 to 8 years")


def midpoint(words: str) -> float:
    """An open range stands a quarter beyond its one end; `none` and `new` are 0."""
    ends = [float(number) for number in re.findall(r"\d+", words)] or [0.0]
    beyond = {"more": 1.25, "over": 1.25, "less": 0.75}.get(words.split()[0], 1)
    return beyond * sum(ends) / len(ends)


def _range(name: str, description: str, *aliases: str) -> Column:
    return Column(name, "category", description, aliases, choices=RANGES[name])


def _calendar(name: str, description: str, names: tuple[str, ...]) -> Column:
    choices = tuple(dict.fromkeys([*(each[:3] for each in names), *names]))
    return Column(name, "category", description, choices=choices, nulls=("0",))


CLAIMS = Source(
    "claims",
    "One row a claim. Sex and marital status are not read.",
    (
        Column("PolicyNumber", "id", "The claim.", nullable=False),
        Column("Year", "integer", "Year of the accident.", nullable=False, minimum=1900, maximum=2200),
        _calendar("Month", "Month of the accident.", MONTHS),
        Column("WeekOfMonth", "integer", "Its week in that month.", nulls=("0",), minimum=1, maximum=6),
        _calendar("DayOfWeek", "Its weekday.", WEEKDAYS),
        _calendar("MonthClaimed", "Month of the claim.", MONTHS),
        Column("WeekOfMonthClaimed", "integer", "Its week in that month.", nulls=("0",), minimum=1, maximum=6),
        _calendar("DayOfWeekClaimed", "Its weekday.", WEEKDAYS),
        Column("Make", "category", "Maker of the vehicle."),
        Column("AccidentArea", "category", "Where it happened.", choices=("Urban", "Rural")),
        Column("Age", "integer", "The driver's age; 0 is unknown.", minimum=0, maximum=120),
        Column("Fault", "category", "Who was at fault.", choices=("Policy Holder", "Third Party")),
        Column("BasePolicy", "category", "The cover.", choices=("Liability", "Collision", "All Perils")),
        Column("PolicyType", "category", "Kind of vehicle and cover, as on the policy."),
        Column("VehicleCategory", "category", "Kind of vehicle."),
        _range("VehiclePrice", "Price of the vehicle."),
        Column("RepNumber", "id", "The representative who handled the claim."),
        Column("Deductible", "money", "Paid by the holder.", minimum=0),
        Column("DriverRating", "integer", "The insurer's rating of the driver."),
        _range("Days_Policy_Accident", "Days from the start of the policy to the accident."),
        _range("Days_Policy_Claim", "Days from the start of the policy to the claim."),
        _range("PastNumberOfClaims", "The holder's earlier claims."),
        _range("AgeOfVehicle", "Age of the vehicle."),
        _range("AgeOfPolicyHolder", "Age of the holder."),
        Column("PoliceReportFiled", "flag", "The police were told."),
        Column("WitnessPresent", "flag", "There was a witness."),
        Column("AgentType", "category", "Who sold the policy.", choices=("External", "Internal")),
        _range("NumberOfSuppliments", "Supplements to the claim.", "NumberOfSupplements"),
        Column("AddressChange_Claim", "category", "Time since the holder moved.", choices=ADDRESS_CHANGES),
        _range("NumberOfCars", "Vehicles on the policy."),
        Column("FraudFound_P", "flag", "Fraud was found.", ("FraudFound",), required=False, is_label=True),
    ),
    key=("PolicyNumber",),
)
