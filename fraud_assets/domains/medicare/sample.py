"""Synthetic Medicare extracts. Flagged providers tend to be larger, dearer and keep patients longer."""

from pathlib import Path

import numpy as np
import pandas as pd

from fraud_assets.domains.medicare.sources import CONDITIONS


def write(folder: Path, seed: int, providers: int = 400) -> None:
    random = np.random.default_rng(seed)
    flagged = random.random(providers) < 0.15
    names = np.array([f"PRV{50_000 + number}" for number in range(providers)])
    patients = _patients(random, 10 * providers)
    patients.to_csv(folder / "beneficiaries.csv", index=False, na_rep="NA")
    for kind, prefix, size in (("inpatient", "CLI", 1.5), ("outpatient", "CLO", 2.3)):
        counts = np.ceil(random.lognormal(size + 0.9 * flagged, 0.7)).astype(int)
        owner = np.repeat(np.arange(providers), counts)
        claims = _claims(random, owner, flagged[owner], patients["BeneID"].to_numpy(), kind == "inpatient")
        claims.insert(1, "ClaimID", [f"{prefix}{number}" for number in range(len(claims))])
        claims.insert(2, "Provider", names[owner])
        claims.to_csv(folder / f"{kind}.csv", index=False, na_rep="NA")
    known = np.arange(providers) < 0.8 * providers
    listed = pd.DataFrame({"Provider": names, "PotentialFraud": np.where(flagged, "Yes", "No")})
    listed[known].to_csv(folder / "labels.csv", index=False)
    listed.loc[~known, ["Provider"]].to_csv(folder / "new_providers.csv", index=False)


def _patients(random: np.random.Generator, count: int) -> pd.DataFrame:
    born = np.datetime64("1915-01-01") + random.integers(0, 45 * 365, count)
    return pd.DataFrame(
        {
            "BeneID": [f"BENE{number}" for number in range(count)],
            "DOB": born,
            "DOD": np.where(random.random(count) < 0.01, "2009-12-01", "NA"),
            "Gender": random.integers(1, 3, count),
            "RenalDiseaseIndicator": np.where(random.random(count) < 0.15, "Y", "0"),
            "State": random.integers(1, 12, count),
            "County": random.integers(1, 9, count) * 10,
            "NoOfMonths_PartACov": 12,
            "NoOfMonths_PartBCov": np.where(random.random(count) < 0.03, 6, 12),
            **{f"ChronicCond_{name}": np.where(random.random(count) < 0.3, 1, 2) for name in CONDITIONS},
            "IPAnnualReimbursementAmt": random.lognormal(8, 1, count).round(-1).astype(int),
            "OPAnnualReimbursementAmt": random.lognormal(6.5, 1, count).round(-1).astype(int),
        }
    )


def _claims(
    random: np.random.Generator, owner: np.ndarray, flagged: np.ndarray, patients: np.ndarray, inpatient: bool
) -> pd.DataFrame:
    count = len(owner)

    def sometimes(values: np.ndarray, share: float) -> np.ndarray:
        return np.where(random.random(count) < share, values.astype(str), "NA")

    def physicians() -> np.ndarray:
        return np.char.add("PHY", (3 * owner + random.integers(0, 5, count)).astype(str))

    start = np.datetime64("2009-01-01") + random.integers(0, 340, count)
    end = start + (random.poisson(4 + flagged) if inpatient else random.poisson(0.3, count))
    group = random.integers(1, 25, count)
    price = (2000 + 400 * group if inpatient else 40 + 10 * group) * random.lognormal(0.12 * flagged, 0.45)
    claims = {
        "BeneID": random.choice(patients, count),
        "ClaimStartDt": start,
        "ClaimEndDt": end,
        "InscClaimAmtReimbursed": price.round(2),
        "DeductibleAmtPaid": 1068 * inpatient,
        "AttendingPhysician": physicians(),
        "OperatingPhysician": sometimes(physicians(), 0.4),
        "OtherPhysician": sometimes(physicians(), 0.1),
        **{f"ClmDiagnosisCode_{n}": sometimes(4000 + group * n, 1.1 - n / 10) for n in range(1, 11)},
        **{f"ClmProcedureCode_{n}": sometimes(8100 + group, 0.5 * inpatient / n**3) for n in range(1, 7)},
    }
    stay = {"AdmissionDt": start, "DischargeDt": end, "DiagnosisGroupCode": 100 + group}
    return pd.DataFrame(claims | stay if inpatient else claims)
