"""Each vehicle feature in a reviewer's words."""

from fraud_assets.domains.vehicle.sources import RANGES, midpoint
from fraud_assets.features.notes import Note
from fraud_assets.models.wording import Wording

_ABOUT = "has about {}"
_SEASON, _DAY = (f", a time of {span} at which labelled claims were more often fraud" for span in ("year", "the week"))
_CYCLES = {
    "accident_month": ("accident's month", "The accident was in {0}" + _SEASON),
    "claim_month": ("claim's month", "Claimed in {0}" + _SEASON),
    "accident_weekday": ("accident's weekday", "The accident was on a {0}" + _DAY),
    "claim_weekday": ("claim's weekday", "Claimed on a {0}" + _DAY),
}
_FLAGS = {
    "police_report": "Reported to the police",
    "witness": "Has a witness",
    "claim_before_accident": "Claimed before the accident",
    "has_past_claims": "The holder has claimed before",
    "new_vehicle": "The vehicle is two years old at most",
    "young_driver": "The driver is under 25",
    "high_value": "The vehicle cost $60k or more",
    "weekend_accident": "The accident was at a weekend",
    "weekend_claim": "Claimed at a weekend",
}


def _range(words: str, column: str) -> Wording:
    """In the extract's own words, since the midpoint is no fact about the claim."""
    return Wording(f"{words} {{}}", names=[(midpoint(choice), choice) for choice in RANGES[column]])


WORDING = {
    "fault": Wording("At fault: {}"),
    "cover": Wording("The cover is {}"),
    "policy_type": Wording("The policy is {}"),
    "vehicle_category": Wording("The kind of vehicle is {}"),
    "make": Wording("The make is {}"),
    "accident_area": Wording("The accident's area is {}"),
    "agent_type": Wording("The agent is {}"),
    "address_change": Wording("Time since a change of address: {}"),
    "deductible": Wording("The deductible is {}", "dollars"),
    "driver_rating": Wording("The driver's rating is {}"),
    "driver_age": Wording("The driver's age is {}"),
    "holder_age": _range("The holder's age is", "AgeOfPolicyHolder"),
    "vehicle_age": _range("The vehicle's age is", "AgeOfVehicle"),
    "vehicle_price": _range("The vehicle's price is", "VehiclePrice"),
    "days_policy_to_accident": _range("Days from the policy's start to the accident:", "Days_Policy_Accident"),
    "days_policy_to_claim": _range("Days from the policy's start to the claim:", "Days_Policy_Claim"),
    "past_claims": _range("The holder's earlier claims:", "PastNumberOfClaims"),
    "supplements": _range("Supplements:", "NumberOfSuppliments"),
    "cars": _range("Vehicles on the policy:", "NumberOfCars"),
    "driver_minus_vehicle_age": Wording("The driver is about {} years older than the vehicle", peer=_ABOUT),
    "holder_minus_driver_age": Wording("The holder's age less the driver's is about {} years", peer=_ABOUT),
    "days_accident_to_claim": Wording("Claimed about {} days after the accident", peer=_ABOUT),
    "claims_per_representative": Wording(
        "Its representative handled {} the average number of claims in the month before",
        "times",
        if_lower="labelled claims were more often fraud after a light month",
    ),
    "similar_claims_surge": Wording(
        "In the month before, claims of like fault and cover ran at {} their usual level",
        "times",
        if_lower="labelled claims were more often fraud after a quiet month",
    ),
    "accident_week": Wording("The accident was in week {} of its month"),
    "claim_week": Wording("Claimed in week {} of the month"),
    **{name: Wording(f"{words}: {{}}", "flag") for name, words in _FLAGS.items()},
}

NOTES = (
    Note("driver_minus_vehicle_age", origins=("driver_age", "vehicle_age")),
    Note("holder_minus_driver_age", origins=("driver_age", "holder_age")),
    Note("young_driver", origins=("driver_age",)),
    Note("claims_per_representative", origins=("representative",), is_past=True),
    Note("similar_claims_surge", origins=("fault", "cover"), is_past=True),
    *(Note(f"{name}_name", "context") for name in _CYCLES),
    # A sine means nothing to a reviewer, so the reason names the month or the day.
    *(
        Note(f"{name}_{wave}", sentence=sentence, cites=(f"{name}_name",), if_empty=f"The {words} is not given")
        for name, (words, sentence) in _CYCLES.items()
        for wave in ("sin", "cos")
    ),
)
