import pytest

from harness.product import PUBLIC

needs_public_data = pytest.mark.skipif(not PUBLIC.is_dir(), reason=f"the public data is not in {PUBLIC}")
