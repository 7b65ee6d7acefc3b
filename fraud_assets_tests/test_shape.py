import ast

import dagster as dg
import pytest

from fraud_assets.domains import BUILT_IN, CUSTOM
from fraud_assets_tests.generated import pages
from harness.product import ROOT

# Each may import only itself and those before it.
LAYERS = """core ingest quality.findings store quality tables features cases models report domains defs web api
definitions cli __main__""".split()  # noqa: SIM905


def imports():
    for path in (ROOT / "fraud_assets").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


def layer(module):
    return next(n for n, name in enumerate(LAYERS) if f"{module}.".startswith(f"fraud_assets.{name}."))


def test_imports_run_one_way():
    ours = [(module, imported) for module, imported in imports() if imported.startswith("fraud_assets")]
    assert len(ours) > 100
    assert [(module, imported) for module, imported in ours if layer(imported) > layer(module)] == []


@pytest.mark.slow
def test_only_the_defs_package_knows_dagster():
    assert {module.split(".")[1] for module, imported in imports() if imported.startswith("dagster")} == {"defs"}


@pytest.mark.slow
def test_a_domain_is_imported_by_itself_alone():
    for name in (*BUILT_IN, CUSTOM):
        package = f"fraud_assets.domains.{name}."
        assert [
            m for m, imported in imports() if f"{imported}.".startswith(package) and not m.startswith(package)
        ] == []


def test_the_generated_pages_and_the_asset_graph_are_current():
    for path, text in pages().items():
        assert path.read_text("utf-8") == text, "run python -m fraud_assets_tests.generated"


@pytest.mark.slow
def test_each_domain_has_its_automation_and_each_asset_a_description_and_a_file():
    from fraud_assets.definitions import defs

    dg.Definitions.validate_loadable(defs)
    for automation in (defs.schedules, defs.sensors):
        jobs = [each.job_name for each in automation if each.name != "stale_rankings"]
        assert sorted(job.removesuffix("_refresh") for job in jobs) == BUILT_IN
    assert [spec.key for spec in defs.resolve_all_asset_specs() if not spec.description] == []
    files = [spec.metadata["file"] for spec in defs.resolve_all_asset_specs() if spec.code_version]
    assert len(files) > 100 and [file for file in files if not file.is_relative_to(ROOT)] == []
    checks = [spec for asset in defs.assets for spec in getattr(asset, "check_specs", ())]
    assert len(checks) > 100 and all(spec.description for spec in checks)
