import dagster as dg
import pytest


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as opened:
        yield opened


@pytest.fixture
def toy_sensors(monkeypatch):
    """A toy domain cannot be loaded again by its name."""
    monkeypatch.setattr("fraud_assets.defs.status.reloaded", lambda engine: engine)
