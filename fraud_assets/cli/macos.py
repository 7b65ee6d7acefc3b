"""XGBoost's build for macOS needs a library that it does not bring."""

import ctypes
from importlib.util import find_spec
from pathlib import Path

from fraud_assets.core.errors import UserError


def require_openmp() -> None:
    """Loads XGBoost's own library, which is far quicker than importing the package."""
    package = find_spec("xgboost")
    for library in Path(package.origin).parent.glob("lib/libxgboost.*") if package and package.origin else ():
        try:
            ctypes.CDLL(str(library))
        except OSError as error:
            if "libomp" in str(error):
                raise UserError("XGBoost needs the OpenMP library. Install it with: brew install libomp") from None
