"""The product's first stages in plain pandas, as an analyst would write them: no checks, no rejected rows."""

from pathlib import Path

import pandas as pd


def read(folder: Path) -> list[pd.DataFrame]:
    return [pd.read_csv(path, low_memory=False) for path in sorted(folder.glob("*.csv"))]


def medicare(folder: Path) -> pd.DataFrame:
    """The 40 published features."""
    days = ["ClaimStartDt", "ClaimEndDt"]
    stays = pd.read_csv(folder / "inpatient.csv", parse_dates=[*days, "AdmissionDt", "DischargeDt"], low_memory=False)
    visits = pd.read_csv(folder / "outpatient.csv", parse_dates=days, low_memory=False)
    patients = pd.read_csv(folder / "beneficiaries.csv", parse_dates=["DOB", "DOD"]).drop_duplicates("BeneID")
    conditions = list(patients.filter(like="ChronicCond_"))
    patients[conditions] = (patients[conditions] == 1).astype("int8")  # booleans would turn slow beside a gap
    patients = patients.assign(
        age=(pd.Timestamp("2009-12-31") - patients["DOB"]).dt.days // 365.25,
        deceased=patients["DOD"].notna().astype("int8"),
        chronic=patients[conditions].sum(axis=1),
        renal=(patients["RenalDiseaseIndicator"] == "Y").astype("int8"),
    )
    claims = pd.concat([stays.assign(ip=1), visits.assign(ip=0)], ignore_index=True)
    claims = claims.assign(
        duration=(claims["ClaimEndDt"] - claims["ClaimStartDt"]).dt.days,
        stay=(claims["DischargeDt"] - claims["AdmissionDt"]).dt.days,
        same=claims["AttendingPhysician"] == claims["OperatingPhysician"],
        diagnoses=claims.filter(like="ClmDiagnosisCode_").count(axis=1),
        procedures=claims.filter(like="ClmProcedureCode_").count(axis=1),
    ).merge(patients, on="BeneID", how="left")
    means = ["same", "diagnoses", "procedures", "age", "deceased", "chronic", "renal", *conditions]
    means += ["IPAnnualReimbursementAmt", "OPAnnualReimbursementAmt", "NoOfMonths_PartACov", "NoOfMonths_PartBCov"]
    totals = claims.groupby("Provider").agg(
        {
            "ip": ["size", "sum", "mean"],
            "InscClaimAmtReimbursed": ["sum", "mean", "max"],
            "DeductibleAmtPaid": ["sum"],
            **{name: ["mean", "max"] for name in ("duration", "stay")},
            **{name: ["nunique"] for name in ("BeneID", "AttendingPhysician", "OperatingPhysician")},
            **{name: ["mean"] for name in means},
        }
    )
    count, served = totals["ip", "size"], totals["BeneID", "nunique"]
    return totals.assign(
        op_claims=count - totals["ip", "sum"],
        claims_per_bene=count / served,
        reimbursed_per_bene=totals["InscClaimAmtReimbursed", "sum"] / served,
        physicians_per_bene=totals["AttendingPhysician", "nunique"] / served,
    )
