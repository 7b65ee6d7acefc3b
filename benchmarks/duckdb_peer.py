"""The bare job in DuckDB: no checks, and nothing kept."""

from pathlib import Path

import duckdb

_SQL = Path(__file__).parents[1] / "sql" / "medicare"
_STAY = "AdmissionDt, DischargeDt, DiagnosisGroupCode"
_CLAIM = (
    "BeneID, ClaimID, ClaimStartDt, ClaimEndDt, Provider, InscClaimAmtReimbursed, DeductibleAmtPaid, "
    "AttendingPhysician, OperatingPhysician, OtherPhysician, "
    + "".join(f"ClmDiagnosisCode_{n}::TEXT AS ClmDiagnosisCode_{n}, " for n in range(1, 11))
    + "".join(f"ClmProcedureCode_{n}::TEXT AS ClmProcedureCode_{n}, " for n in range(1, 7))
    + "'' AS source, 0 AS line"
)
_RAW = {
    "raw_beneficiaries": ("beneficiaries", "* REPLACE ((RenalDiseaseIndicator = 'Y')::INT AS RenalDiseaseIndicator)"),
    "raw_inpatient_claims": ("inpatient", f"{_CLAIM}, {_STAY}"),
    "raw_outpatient_claims": ("outpatient", _CLAIM),
}


def read_bare(folder: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    for path in sorted(folder.glob("*.csv")):
        connection.execute(f"CREATE TABLE {path.stem} AS FROM read_csv(?)", [str(path)])
    return connection


def features_bare(folder: Path) -> duckdb.DuckDBPyRelation:
    """The product's own queries, straight over the files."""
    connection = duckdb.connect()
    for name, (file, columns) in _RAW.items():
        connection.read_csv(folder / f"{file}.csv", na_values="NA").select(columns).create_view(name)
    for name in ("patients", "claims", "patient_claims"):
        connection.execute(f"CREATE VIEW {name} AS {(_SQL / f'{name}.sql').read_text('utf-8')}")
    connection.execute(f"CREATE TABLE totals AS {(_SQL / 'provider_totals.sql').read_text('utf-8')}")
    return connection.table("totals")
