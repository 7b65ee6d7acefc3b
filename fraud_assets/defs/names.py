"""A domain's names in Dagster, which allows fewer than a folder does."""

import keyword
import re

import dagster as dg

from fraud_assets.core.versions import digest
from fraud_assets.tables.engine import Engine

DOMAIN_TAG, FORCE_TAG, STARTED_TAG = "fraud_assets/domain", "fraud_assets/force", "fraud_assets/started"
_RESERVED = {"context", "conf", "config", "meta", "arg_dict", "dict", "input_arg_dict", "output_arg_dict"} | {
    "int", "str", "float", "bool", "input", "output", "type"
}  # fmt: skip


def identifier(engine: Engine) -> str:
    name = engine.domain.name
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) and name not in _RESERVED and not keyword.iskeyword(name):
        return name
    return f"own_{re.sub(r'[^A-Za-z0-9]+', '_', name)}_{digest(name)[:4]}"


def asset_key(engine: Engine, name: str) -> dg.AssetKey:
    return dg.AssetKey([identifier(engine), name])


def stages_key(engine: Engine) -> str:
    return f"{identifier(engine)}_stages"


def warehouse_key(engine: Engine) -> str:
    return f"{identifier(engine)}_duckdb"
