import ctypes

import pytest

from fraud_assets.cli.macos import require_openmp
from fraud_assets.core.errors import UserError
from fraud_assets_tests.marks import needs_posix


@needs_posix
def test_a_missing_openmp_is_named_with_its_cure(monkeypatch):
    def as_on_a_new_mac(path):
        raise OSError(f"dlopen({path}, 0x0006): Library not loaded: @rpath/libomp.dylib")

    require_openmp()
    monkeypatch.setattr(ctypes, "CDLL", as_on_a_new_mac)
    with pytest.raises(UserError, match="brew install libomp"):
        require_openmp()
