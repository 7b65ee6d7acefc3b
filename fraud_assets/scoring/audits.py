"""The audit tables of a labelled domain."""

from fraud_assets.pipeline.table import Build, Output, Table
from fraud_assets.quality.drift import drift
from fraud_assets.scoring.dataset import load_dataset
from fraud_assets.scoring.loading import open_study, study_inputs
from fraud_assets.scoring.spec import Scoring


def audit_tables(spec: Scoring) -> list[Table]:
    def build_drift(build: Build) -> Output:
        data = open_study(spec, build).data if spec.inputs == "features" else load_dataset(build.connection, "features")
        rows, findings = drift(data.labelled, data.features.iloc[len(data.labels) :])
        return Output(rows, findings)

    inputs = (*study_inputs(spec), "features")
    description = "How far each feature of the new work lies from the labelled rows'."
    return [Table("audit_drift", description, build_drift, inputs, reports=("drift",), kind="audit")]
