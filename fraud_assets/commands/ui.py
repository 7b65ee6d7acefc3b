"""`fraud-assets ui`."""

import os
import sys
from argparse import Namespace

from fraud_assets.assets.instance import dagster_home, open_instance
from fraud_assets.domains import load_domains
from fraud_assets.home import (
    DATA_VARIABLE,
    DEMO_DATA,
    HOME_VARIABLE,
    chosen_data,
    chosen_home,
    home_with_results,
)


def main(arguments: Namespace) -> int:
    home = chosen_home(arguments.home) if arguments.data else home_with_results(arguments.home)
    data = chosen_data(arguments.data)
    if not arguments.data and DATA_VARIABLE not in os.environ and (home.root / DEMO_DATA).is_dir():
        data = home.root / DEMO_DATA
    load_domains(data)  # a fault in the settings is clearer here than in the UI
    open_instance(home).dispose()
    variables = {DATA_VARIABLE: str(data), HOME_VARIABLE: str(home.root), "DAGSTER_HOME": str(dagster_home(home))}
    command = [sys.executable, "-W", "ignore", "-m", "dagster", "dev", "--module-name", "fraud_assets.definitions"]
    address = ["--host", "127.0.0.1", "--port", str(arguments.port), "--log-level", "warning"]
    print(f"Dagster is starting at http://127.0.0.1:{arguments.port} with the extracts in {data}. Ctrl+C stops it.")
    os.execve(sys.executable, [*command, *address], os.environ | variables)
