"""What `dagster dev` and `fraud-assets ui` load."""

from fraud_assets.assets.wiring import build_definitions, load_engines
from fraud_assets.home import chosen_data, chosen_home

defs = build_definitions(load_engines(chosen_data(), chosen_home()))
