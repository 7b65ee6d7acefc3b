"""Synthetic Medicare extracts. Flagged providers tend to be larger, dearer and keep patients longer."""

from pathlib import Path

import numpy as np
import polars as pl

from fraud_assets.domains.medicare.sources import CONDITIONS


def write(folder: Path, seed: int, providers: int = 400, claims: int = 12_000) -> None:
    random = np.random.default_rng(seed)
    flagged = random.random(providers) < 0.15
    names = pl.Series([f"PRV{50_000 + number}" for number in range(providers)])
    patients = _patients(random, claims // 4)
    patients.write_csv(folder / "beneficiaries.csv")
    for kind, prefix, share in (("inpatient", "CLI", 0.15), ("outpatient", "CLO", 0.85)):
        sizes = random.lognormal(0.9 * flagged, 0.7)
        counts = 1 + random.multinomial(round(share * claims) - providers, sizes / sizes.sum())
        owner = np.repeat(np.arange(providers), counts)
        rows = _claims(random, owner, flagged[owner], patients["BeneID"], kind == "inpatient")
        rows = rows.with_columns(ClaimID=pl.format(prefix + "{}", pl.row_index()), Provider=names.gather(owner))
        rows.write_csv(folder / f"{kind}.csv", null_value="NA")
    known = np.arange(providers) < 0.8 * providers
    listed = pl.DataFrame({"Provider": names, "PotentialFraud": np.where(flagged, "Yes", "No")})
    listed.filter(known).write_csv(folder / "labels.csv")
    listed.filter(~known).select("Provider").write_csv(folder / "new_providers.csv")


def _patients(random: np.random.Generator, count: int) -> pl.DataFrame:
    born = np.datetime64("1915-01-01") + random.integers(0, 45 * 365, count)
    return pl.DataFrame(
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
    random: np.random.Generator, owner: np.ndarray, flagged: np.ndarray, patients: pl.Series, inpatient: bool
) -> pl.DataFrame:
    count = len(owner)

    def sometimes(values: np.ndarray | pl.Series, share: float) -> pl.Series:
        return pl.Series(values).set(pl.Series(random.random(count) >= share), None)

    def physicians() -> pl.Series:
        return "PHY" + pl.Series(3 * owner + random.integers(0, 5, count)).cast(pl.String)

    start = np.datetime64("2009-01-01") + random.integers(0, 340, count)
    end = start + (random.poisson(4 + flagged) if inpatient else random.poisson(0.3, count))
    group = random.integers(1, 25, count)
    price = (2000 + 400 * group if inpatient else 40 + 10 * group) * random.lognormal(0.12 * flagged, 0.45)
    claims = {
        "BeneID": patients.gather(random.integers(0, len(patients), count)),
        "ClaimStartDt": start,
        "ClaimEndDt": end,
        "InscClaimAmtReimbursed": price.round(2),
        "DeductibleAmtPaid": 1068 * inpatient,
        "AttendingPhysician": physicians(),
        "OperatingPhysician": sometimes(physicians(), 0.4),
        "OtherPhysician": sometimes(physicians(), 0.1),
        **{
            f"ClmDiagnosisCode_{n}": sometimes(4000 + 40 * group + random.integers(0, 40, count), 0.75 ** (n - 1))
            for n in range(1, 11)
        },
        **{f"ClmProcedureCode_{n}": sometimes(8100 + group, 0.5 * inpatient / n**3) for n in range(1, 7)},
    }
    stay = {"AdmissionDt": start, "DischargeDt": end, "DiagnosisGroupCode": 100 + group}
    return pl.DataFrame(claims | stay if inpatient else claims)
