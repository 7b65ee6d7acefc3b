"""The workbench: `fraud-assets serve`."""

import fraud_assets.cases.db  # noqa: F401  (sets Django up)
