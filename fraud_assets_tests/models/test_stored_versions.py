"""Versions that the last release stored can be made again from their rows, should their pickles stop loading."""

from pathlib import Path

import pytest

import fraud_assets_tests
from fraud_assets.core.home import Home
from fraud_assets.models.registry import Registry
from fraud_assets.models.stored import load_version
from fraud_assets_tests.ingest.office import unpack_home
from harness.product import engine_for


@pytest.mark.slow
def test_released_versions_are_made_again_from_their_rows(tmp_path, caplog):
    unpack_home(Path(fraud_assets_tests.__file__).with_name("store") / "home_d7ee31c.tar.xz", tmp_path)
    for domain in ("vehicle", "shop"):
        registry = Registry(Home(tmp_path / "home"), domain)
        (registry.folder(registry.approved) / "model.pickle").write_bytes(b"")
        spec = engine_for(domain, tmp_path / "data", tmp_path / "home").domain.tables["ranked"].spec
        scorer = load_version(registry, registry.approved, spec)
        assert list(scorer.blend.members) == list(registry.record(registry.approved)["members"])
    assert caplog.text.count("made again") == 2
