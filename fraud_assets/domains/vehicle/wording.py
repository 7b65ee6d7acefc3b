"""Each vehicle feature in a reviewer's words."""

from fraud_assets.scoring.wording import Wording

_ABOUT = "has about {}"
_CYCLES = {
    "accident_month": "accident's month",
    "claim_month": "claim's month",
    "accident_weekday": "accident's weekday",
    "claim_weekday": "claim's weekday",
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
    "holder_age": Wording("The holder's age is about {}", peer=_ABOUT),
    "vehicle_age": Wording("The vehicle is about {} years old", peer=_ABOUT),
    "vehicle_price": Wording("The vehicle cost about {}", "dollars", "cost about {}"),
    "days_policy_to_accident": Wording("The accident came about {} days into the policy", peer=_ABOUT),
    "days_policy_to_claim": Wording("The claim came about {} days into the policy", peer=_ABOUT),
    "past_claims": Wording("The holder has about {} earlier claims", peer=_ABOUT),
    "supplements": Wording("Has about {} supplements", peer=_ABOUT),
    "cars": Wording("The policy covers about {} vehicles", peer=_ABOUT),
    "driver_minus_vehicle_age": Wording("The driver is about {} years older than the vehicle", peer=_ABOUT),
    "holder_minus_driver_age": Wording("The holder's age less the driver's is about {} years", peer=_ABOUT),
    "days_accident_to_claim": Wording("Claimed about {} days after the accident", peer=_ABOUT),
    "claims_per_representative": Wording(
        "Its representative handled {} the average number of claims that month", "times"
    ),
    "similar_claims_surge": Wording("Claims of like fault and cover ran at {} their usual level then", "times"),
    "accident_week": Wording("The accident was in week {} of its month"),
    "claim_week": Wording("Claimed in week {} of the month"),
    **{name: Wording(f"{words}: {{}}", "flag", "has “{}”") for name, words in _FLAGS.items()},
    **{
        f"{name}_{wave}": Wording(f"The {words} stands at {{}} on its cycle ({spelt})")
        for name, words in _CYCLES.items()
        for wave, spelt in (("sin", "sine"), ("cos", "cosine"))
    },
}
