"""The four Medicare extracts."""

from fraud_assets.ingest.columns import Column, Source

CONDITIONS = {
    "Alzheimer": "Alzheimer's disease",
    "Heartfailure": "heart failure",
    "KidneyDisease": "kidney disease",
    "Cancer": "cancer",
    "ObstrPulmonary": "obstructive lung disease",
    "Depression": "depression",
    "Diabetes": "diabetes",
    "IschemicHeart": "ischaemic heart disease",
    "Osteoporasis": "osteoporosis",
    "rheumatoidarthritis": "rheumatoid arthritis",
    "stroke": "a stroke",
}

_PATIENT = Column("BeneID", "id", "The patient.", nullable=False)
_PROVIDER = Column("Provider", "id", "The hospital or practice that bills.", nullable=False)

BENEFICIARIES = Source(
    "beneficiaries",
    "One row a patient. Sex and race are not read.",
    (
        _PATIENT,
        Column("DOB", "date", "Date of birth.", needs_century=True),
        Column("DOD", "date", "Date of death."),
        Column("RenalDiseaseIndicator", "flag", "Has end-stage renal disease."),
        Column("State", "id", "Code of the home state.", unpadded=True),
        Column("County", "id", "Code of the home county.", required=False, unpadded=True),
        Column("NoOfMonths_PartACov", "integer", "Months of hospital cover.", minimum=0, maximum=12),
        Column("NoOfMonths_PartBCov", "integer", "Months of outpatient cover.", minimum=0, maximum=12),
        *(
            Column(f"ChronicCond_{name}", "integer", f"1 with {words}, else 2 or 0.", minimum=0, maximum=2)
            for name, words in CONDITIONS.items()
        ),
        Column("IPAnnualReimbursementAmt", "money", "Paid for the patient's stays in the year."),
        Column("OPAnnualReimbursementAmt", "money", "Paid for the patient's visits in the year."),
    ),
    key=("BeneID",),
)

_CLAIM = (
    _PATIENT,
    Column("ClaimID", "id", "The claim.", nullable=False),
    Column("ClaimStartDt", "date", "First day billed.", nullable=False),
    Column("ClaimEndDt", "date", "Last day billed.", nullable=False),
    _PROVIDER,
    Column("InscClaimAmtReimbursed", "money", "Paid by Medicare.", nullable=False),
    Column("DeductibleAmtPaid", "money", "Paid by the patient."),
    Column("AttendingPhysician", "id", "The physician in charge."),
    Column("OperatingPhysician", "id", "The physician who operated."),
    Column("OtherPhysician", "id", "A further physician."),
    *(Column(f"ClmDiagnosisCode_{n}", "text", f"Diagnosis {n}.") for n in range(1, 11)),
    *(Column(f"ClmProcedureCode_{n}", "id", f"Procedure {n}.", unpadded=True) for n in range(1, 7)),
)

INPATIENT = Source(
    "inpatient_claims",
    "One row a hospital stay.",
    (
        *_CLAIM,
        Column("AdmissionDt", "date", "Day of admission."),
        Column("DischargeDt", "date", "Day of discharge."),
        Column("DiagnosisGroupCode", "id", "The diagnosis group, which sets the usual price.", unpadded=True),
    ),
    key=("ClaimID",),
    required=False,
)
OUTPATIENT = Source("outpatient_claims", "One row a visit.", _CLAIM, key=("ClaimID",), required=False)

PROVIDERS = Source(
    "providers",
    "One row a listed provider, with its label if it has one.",
    (_PROVIDER, Column("PotentialFraud", "flag", "Was flagged as potential fraud.", required=False, is_label=True)),
    key=("Provider",),
    required=False,
)

SOURCES = (BENEFICIARIES, OUTPATIENT, INPATIENT, PROVIDERS)
