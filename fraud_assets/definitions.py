"""What `dagster dev` and `fraud-assets ui` load."""

from fraud_assets.core.home import chosen_data, chosen_home
from fraud_assets.defs.wiring import build_definitions, load_engines

defs = build_definitions(load_engines(chosen_data(), chosen_home()))
