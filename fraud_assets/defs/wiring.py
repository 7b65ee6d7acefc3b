"""Everything that Dagster knows of some domains."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import dagster as dg

from fraud_assets.core.errors import UserError
from fraud_assets.defs.automation import failure_webhook, file_sensor, schedule
from fraud_assets.defs.cluster import executor
from fraud_assets.defs.failures import WEBHOOK_VARIABLE
from fraud_assets.defs.jobs import domain_definitions, refresh_job
from fraud_assets.defs.status import status_sensor
from fraud_assets.defs.steps import identifier
from fraud_assets.tables.engine import Engine

DEFS_VARIABLE = "FRAUD_ASSETS_DEFS"


def build_definitions(engines: Sequence[Engine]) -> dg.Definitions:
    sensors = [status_sensor(engines)] + [failure_webhook] * bool(os.environ.get(WEBHOOK_VARIABLE))
    parts = [dg.Definitions(executor=executor(), sensors=sensors)]
    for engine in engines:
        jobs = [refresh_job(engine)] if engine.domain.yearly else []
        job = jobs[0].name if jobs else identifier(engine)
        automated = dg.Definitions(None, [schedule(engine, job)], [file_sensor(engine, job)], jobs)
        parts += [domain_definitions(engine), automated]
    return dg.Definitions.merge(*parts)


def with_users_file(ours: dg.Definitions, file: Path) -> dg.Definitions:
    """Adds the file's `defs`, or else every definition in it. A file that has merged ours itself stands alone."""
    sys.path.insert(0, str(file.parent))
    module = import_module(file.stem)
    if Path(module.__file__ or "") != file:
        raise UserError(f"Rename {file.name}: Python already has a module called {file.stem}.")
    theirs = getattr(module, "defs", None)
    if theirs is None or theirs is ours:
        theirs = dg.load_definitions_from_module(module)
    has_ours = any(sensor is each for sensor in theirs.sensors or () for each in ours.sensors or ())
    return theirs if has_ours else dg.Definitions.merge(ours, theirs)
