"""What `dagster dev` and `fraud-assets ui` load."""

from fraud_assets.assets.wiring import build_definitions
from fraud_assets.domains import load_domains
from fraud_assets.home import chosen_data, chosen_home
from fraud_assets.pipeline.engine import Engine
from fraud_assets.pipeline.table import Place

_data, _home = chosen_data(), chosen_home()

defs = build_definitions(Engine(domain, Place(name, _data, _home)) for name, domain in load_domains(_data).items())
