"""The product's first stages in plain pandas, in two ways.

Bare, as an analyst would write them: no checks, and nothing kept. And with the product's work: identifiers as text,
bad and repeated rows set aside with their lines, each table checked and stored. Neither copes with other spellings.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fraud_assets.core.versions import file_sha256
from fraud_assets.ingest.columns import Column, Source
from fraud_assets.ingest.header import Recogniser

Tables = dict[str, pd.DataFrame]

_WORDS = ("id", "text", "category")
_PATIENT_MEANS = {
    "age": "avg_bene_age",
    "deceased": "pct_deceased",
    "chronic": "avg_chronic_count",
    "renal": "pct_renal_disease",
    "IPAnnualReimbursementAmt": "avg_ip_annual_reimb",
    "OPAnnualReimbursementAmt": "avg_op_annual_reimb",
    "NoOfMonths_PartACov": "avg_months_partA",
    "NoOfMonths_PartBCov": "avg_months_partB",
}


def read_bare(folder: Path) -> Tables:
    return {path.stem: pd.read_csv(path, low_memory=False) for path in sorted(folder.glob("*.csv"))}


def read_checked(folder: Path, sources: Sequence[Source], out: Path) -> Tables:
    tables = {}
    for path in sorted(folder.glob("*.csv")):
        with path.open(newline="") as file:
            header = next(csv.reader(file))
        source, positions = Recogniser(sources, {}).recognise(path.name, header)
        columns = [column for column in source.columns if column.name in positions]
        names = {position: name for name, position in positions.items()}
        rows = pd.read_csv(
            path,
            header=0,
            names=[names.get(position, f"unread {position}") for position in range(len(header))],
            usecols=list(positions),
            dtype={column.name: "str" for column in columns if column.kind in _WORDS},
            low_memory=False,
        )
        bad = pd.Series(False, rows.index)
        for column in columns:
            typed = _typed(rows[column.name], column)
            bad |= typed.isna() & (rows[column.name].notna() | (not column.nullable))
            rows[column.name] = typed
        if source.key:
            bad |= rows.duplicated(list(source.key))
        rows = rows.assign(source=path.name, line=rows.index + 2)
        stored = out / f"{path.stem}.{file_sha256(path)}"
        rows[bad].to_parquet(f"{stored}.rejected")
        tables[path.stem] = rows[~bad] if bad.any() else rows
        tables[path.stem].to_parquet(stored)
    return tables


def _typed(cells: pd.Series, column: Column) -> pd.Series:
    if column.kind in _WORDS:
        return cells.str.strip()
    if column.kind in ("date", "timestamp"):
        return pd.to_datetime(cells, errors="coerce")
    if column.kind == "flag" and cells.dtype == "str":
        return cells.str.lower().map({"y": 1, "yes": 1, "1": 1, "n": 0, "no": 0, "0": 0})
    numbers = pd.to_numeric(cells, errors="coerce")
    return numbers if column.minimum is None else numbers.where(numbers >= column.minimum)


def features_bare(folder: Path) -> pd.DataFrame:
    days = ["ClaimStartDt", "ClaimEndDt"]
    stays = pd.read_csv(folder / "inpatient.csv", parse_dates=[*days, "AdmissionDt", "DischargeDt"], low_memory=False)
    visits = pd.read_csv(folder / "outpatient.csv", parse_dates=days, low_memory=False)
    patients = pd.read_csv(folder / "beneficiaries.csv", parse_dates=["DOB", "DOD"]).drop_duplicates("BeneID")
    patients["RenalDiseaseIndicator"] = patients["RenalDiseaseIndicator"] == "Y"
    return _totals(_patient_claims(stays, visits, patients))


def features_checked(folder: Path, sources: Sequence[Source], out: Path) -> pd.DataFrame:
    tables = read_checked(folder, sources, out)
    stays, visits, patients = (tables[name] for name in ("inpatient", "outpatient", "beneficiaries"))
    claims, paid = _patient_claims(stays, visits, patients), "InscClaimAmtReimbursed"
    assert len(claims) == len(stays) + len(visits)
    assert abs(claims[paid].sum() - stays[paid].sum() - visits[paid].sum()) < 0.01
    assert not claims.duplicated(["ClaimID", "ip"]).any()
    findings = {"orphans": claims["DOB"].isna(), "ends": claims["duration"] < 0, "ages": ~claims["age"].between(0, 120)}
    pd.DataFrame(findings).sum().to_json(out / "findings")
    totals = _totals(claims)
    totals.to_parquet(out / "totals")
    return totals


def _patient_claims(stays: pd.DataFrame, visits: pd.DataFrame, patients: pd.DataFrame) -> pd.DataFrame:
    # Not booleans, which turn into slow objects where a claim has no patient.
    conditions = (patients.filter(like="ChronicCond_") == 1).astype("int8")
    patients = patients.assign(
        **conditions,
        age=(pd.Timestamp("2009-12-31") - patients["DOB"]).dt.days // 365.25,
        deceased=patients["DOD"].notna().astype("int8"),
        chronic=conditions.sum(axis=1),
        renal=patients["RenalDiseaseIndicator"].astype("int8"),
    )
    claims = pd.concat([_counted(stays).assign(ip=1), _counted(visits).assign(ip=0)], ignore_index=True)
    return claims.assign(
        duration=(claims["ClaimEndDt"] - claims["ClaimStartDt"]).dt.days,
        stay=(claims["DischargeDt"] - claims["AdmissionDt"]).dt.days,
        same=claims["AttendingPhysician"] == claims["OperatingPhysician"],
    ).merge(patients[["BeneID", "DOB", *_PATIENT_MEANS, *conditions]], on="BeneID", how="left")


def _counted(claims: pd.DataFrame) -> pd.DataFrame:
    diagnoses, procedures = claims.filter(like="ClmDiagnosisCode_"), claims.filter(like="ClmProcedureCode_")
    counts = {"diagnoses": diagnoses.count(axis=1), "procedures": procedures.count(axis=1)}
    return claims.drop(columns=[*diagnoses, *procedures]).assign(**counts)


def _totals(claims: pd.DataFrame) -> pd.DataFrame:
    """The 40 published features."""
    paid = "InscClaimAmtReimbursed"
    means = _PATIENT_MEANS | {name: f"pct_{name}" for name in claims.filter(like="ChronicCond_")}
    totals = claims.groupby("Provider").agg(
        total_claims=("ip", "size"),
        ip_claims=("ip", "sum"),
        ip_ratio=("ip", "mean"),
        total_reimbursed=(paid, "sum"),
        avg_claim_reimbursed=(paid, "mean"),
        max_claim_reimbursed=(paid, "max"),
        total_deductible=("DeductibleAmtPaid", "sum"),
        avg_claim_duration=("duration", "mean"),
        max_claim_duration=("duration", "max"),
        avg_hospital_stay=("stay", "mean"),
        max_hospital_stay=("stay", "max"),
        unique_benes=("BeneID", "nunique"),
        unique_attending=("AttendingPhysician", "nunique"),
        unique_operating=("OperatingPhysician", "nunique"),
        pct_same_physician=("same", "mean"),
        avg_diagnosis_count=("diagnoses", "mean"),
        avg_procedure_count=("procedures", "mean"),
        **{name: (column, "mean") for column, name in means.items()},
    )
    served = totals["unique_benes"]
    return totals.fillna({"avg_hospital_stay": 0, "max_hospital_stay": 0}).assign(
        op_claims=totals["total_claims"] - totals["ip_claims"],
        claims_per_bene=totals["total_claims"] / served,
        reimbursed_per_bene=totals["total_reimbursed"] / served,
        physicians_per_bene=totals["unique_attending"] / served,
    )
