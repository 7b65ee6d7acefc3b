import sys

import pytest

from harness.product import PUBLIC

needs_public_data = pytest.mark.skipif(not PUBLIC.is_dir(), reason=f"the public data is not in {PUBLIC}")
needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, links or signals")
needs_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows' file locking; .ci/wine has it")
