"""What `dagster dev` and `fraud-assets ui` load."""

import os
from pathlib import Path

from fraud_assets.api import definitions
from fraud_assets.defs.wiring import DEFS_VARIABLE, with_users_file

defs = definitions()
if _file := os.environ.get(DEFS_VARIABLE):
    defs = with_users_file(defs, Path(_file))  # the file may import `defs` as it stands above
