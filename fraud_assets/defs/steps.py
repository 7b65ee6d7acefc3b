"""What all of a domain's assets share: their names in Dagster, and how a step runs and fails."""

import keyword
import logging
import re
from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg

from fraud_assets.core.versions import digest
from fraud_assets.defs.cluster import QUEUE_TAG
from fraud_assets.defs.failures import describe
from fraud_assets.tables.engine import Engine

log = logging.getLogger(__name__)

Context = dg.AssetExecutionContext
DOMAIN_TAG, FORCE_TAG, BATCH_TAG = "fraud_assets/domain", "fraud_assets/force", "fraud_assets/batch"
_RESERVED = "context|conf|config|meta|(input_|output_)?arg_dict|dict|int|str|float|bool|input|output|type"


def identifier(engine: Engine) -> str:
    """Dagster allows fewer names than a folder does."""
    name = engine.domain.name
    if re.fullmatch(rf"(?!({_RESERVED})$)[A-Za-z][A-Za-z0-9_]*", name) and not keyword.iskeyword(name):
        return name
    return f"own_{re.sub(r'[^A-Za-z0-9]+', '_', name)}_{digest(name)[:4]}"


def asset_key(engine: Engine, name: str) -> dg.AssetKey:
    return dg.AssetKey([identifier(engine), name])


def asset(engine: Engine, spec: dg.AssetSpec, queue: str, work: Callable, **options: Any) -> dg.AssetsDefinition:
    spec = spec.replace_attributes(group_name=identifier(engine), skippable=True)
    name = spec.key.to_python_identifier()

    # Only an asset that can be subset may leave its checks unanswered, as a year without rows does.
    @dg.multi_asset(name=name, specs=[spec], op_tags={QUEUE_TAG: queue}, can_subset=True, **options)
    def materialize(context: dg.AssetExecutionContext) -> Iterator[Any]:
        year = f" {context.partition_key}" if spec.partitions_def else ""
        log.info("%s: %s", engine.domain.name, spec.key.path[-1] + year)
        yield from guarded(work(context, engine), context, engine)

    return materialize


def guarded(events: Iterator[Any], context: Any, engine: Engine) -> Iterator[Any]:
    step = context.op_def.name.replace("__", "/", 1)
    try:
        return (yield from events)
    except Exception as error:
        message = describe(error, engine.place.home, step)
    # Raised out here, so that Dagster cannot log the first error as this one's context.
    raise dg.Failure(message, allow_retries=False)
