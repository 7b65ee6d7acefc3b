import json
import os
import shutil
import subprocess
import sys

import pytest

from harness.product import ROOT

VERSIONS = """
import json, pathlib
from fraud_assets.core.versions import code_version
from harness.product import engine_for
tables = engine_for("medicare", pathlib.Path("data"), pathlib.Path("home")).domain.tables
versions = {name: table.code_version for name, table in tables.items()}
print(json.dumps(versions | {"report": code_version("fraud_assets.report.build")}))
"""


@pytest.mark.slow
def test_an_edit_changes_the_versions_of_what_uses_it_alone(tmp_path):
    def versions(*edited):
        for path in edited:
            path.write_text(path.read_text("utf-8") + "\n" + "-- edited" * (path.suffix == ".sql"), "utf-8")
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return json.loads(subprocess.check_output([sys.executable, "-c", VERSIONS], cwd=tmp_path, env=environment))

    def changed(old, new):
        return {name for name in old if old[name] != new[name]}

    for folder in ("fraud_assets", "sql", "harness"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    first, styles = versions(), list((tmp_path / "fraud_assets" / "report").rglob("*.css"))
    second = versions(*styles, tmp_path / "sql" / "medicare" / "provider_reach.sql")
    assert changed(first, second) == {"report", "provider_reach"}
    refitted = changed(second, versions(tmp_path / "fraud_assets" / "models" / "training.py"))
    assert "model_selected" in refitted and not refitted & {"features", "raw_providers"}
