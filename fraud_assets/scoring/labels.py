"""The labels that models learn from: the extracts', with reviewers' decisions laid over them."""

from fraud_assets.decisions.tables import decisions_table
from fraud_assets.pipeline.sql import sql_table
from fraud_assets.pipeline.table import Table
from fraud_assets.scoring.dataset import FEWEST_OF_A_CLASS

TRAINING_LABELS = "training_labels"

# Decided cases come from the top of the queue. A model of those alone has seen no ordinary row, and would
# replace a sound unlabelled ranking with a poor or an empty one.
_OVERLAY = """-- The labels that models learn from. A reviewer's decision overrides the extract's label.
-- key: entity_id
WITH given AS (SELECT * REPLACE (entity_id::TEXT AS entity_id) FROM labels),
usable AS (
    SELECT entity_id, label AS decision FROM decisions
    WHERE label IS NOT NULL
      AND (SELECT least(count_if(label = 0), count_if(label = 1)) FROM given) >= getvariable('fewest')
)
SELECT * EXCLUDE (decision) REPLACE (coalesce(decision, label) AS label)
FROM given FULL JOIN usable USING (entity_id)"""


def label_tables() -> list[Table]:
    return [decisions_table(), sql_table(TRAINING_LABELS, _OVERLAY, variables={"fewest": FEWEST_OF_A_CLASS})]
