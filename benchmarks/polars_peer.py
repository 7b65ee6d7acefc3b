"""The bare job in Polars: no checks, and nothing kept."""

from datetime import date
from pathlib import Path

import polars as pl
import polars.selectors as cs

_PAID, _IS_STAY = pl.col("InscClaimAmtReimbursed"), pl.col("is_stay")
_CONDITIONS = cs.starts_with("ChronicCond_")
_NUMBERS = ("InscClaimAmtReimbursed", "DeductibleAmtPaid")


def read_bare(folder: Path) -> list[pl.DataFrame]:
    return [pl.read_csv(path, infer_schema_length=10_000) for path in sorted(folder.glob("*.csv"))]


def features_bare(folder: Path) -> pl.DataFrame:
    patients = pl.scan_csv(folder / "beneficiaries.csv", null_values="NA", infer_schema_length=1_000).select(
        "BeneID",
        (_CONDITIONS == 1).cast(pl.Int8).name.prefix("pct_"),
        avg_bene_age=(pl.lit(date(2009, 12, 31)) - pl.col("DOB").str.to_date()).dt.total_days() // 365.25,
        pct_deceased=pl.col("DOD").is_not_null(),
        avg_chronic_count=pl.sum_horizontal(_CONDITIONS == 1),
        pct_renal_disease=pl.col("RenalDiseaseIndicator") == "Y",
        avg_ip_annual_reimb="IPAnnualReimbursementAmt",
        avg_op_annual_reimb="OPAnnualReimbursementAmt",
        avg_months_partA="NoOfMonths_PartACov",
        avg_months_partB="NoOfMonths_PartBCov",
    )
    stays = _claims(folder / "inpatient.csv").with_columns(is_stay=True, stay=_days("AdmissionDt", "DischargeDt"))
    claims = pl.concat([stays, _claims(folder / "outpatient.csv").with_columns(is_stay=False)], how="diagonal")
    served, attending = pl.col("unique_benes"), pl.col("AttendingPhysician")
    totals = claims.join(patients, on="BeneID", how="left").group_by("Provider")
    return (
        totals.agg(
            pl.mean(*patients.drop("BeneID").collect_schema()),
            total_claims=pl.len(),
            ip_claims=_IS_STAY.sum(),
            ip_ratio=_IS_STAY.mean(),
            total_reimbursed=_PAID.sum(),
            avg_claim_reimbursed=_PAID.mean(),
            max_claim_reimbursed=_PAID.max(),
            total_deductible=pl.sum("DeductibleAmtPaid"),
            avg_claim_duration=pl.mean("duration"),
            max_claim_duration=pl.max("duration"),
            avg_hospital_stay=pl.mean("stay").fill_null(0),
            max_hospital_stay=pl.max("stay").fill_null(0),
            unique_benes=pl.n_unique("BeneID"),
            unique_attending=attending.drop_nulls().n_unique(),
            unique_operating=pl.col("OperatingPhysician").drop_nulls().n_unique(),
            pct_same_physician=(attending == pl.col("OperatingPhysician")).fill_null(False).mean(),
            avg_diagnosis_count=pl.mean("diagnoses"),
            avg_procedure_count=pl.mean("procedures"),
        )
        .with_columns(
            op_claims=pl.col("total_claims") - pl.col("ip_claims"),
            claims_per_bene=pl.col("total_claims") / served,
            reimbursed_per_bene=pl.col("total_reimbursed") / served,
            physicians_per_bene=pl.col("unique_attending") / served,
        )
        .collect()
    )


def _claims(path: Path) -> pl.LazyFrame:
    return pl.scan_csv(path, null_values="NA", infer_schema=False).with_columns(
        pl.col(_NUMBERS).cast(pl.Float64),
        duration=_days("ClaimStartDt", "ClaimEndDt"),
        diagnoses=pl.sum_horizontal(cs.starts_with("ClmDiagnosisCode_").is_not_null()),
        procedures=pl.sum_horizontal(cs.starts_with("ClmProcedureCode_").is_not_null()),
    )


def _days(first: str, last: str) -> pl.Expr:
    return (pl.col(last).str.to_date("%F") - pl.col(first).str.to_date("%F")).dt.total_days()
