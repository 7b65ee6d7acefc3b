"""The labels that models learn from."""

from fraud_assets.pipeline.sql import sql_table
from fraud_assets.pipeline.table import Table

TRAINING_LABELS = "training_labels"


def label_tables() -> list[Table]:
    return [
        sql_table(TRAINING_LABELS, "-- The labels that models learn from.\n-- key: entity_id\nSELECT * FROM labels")
    ]
