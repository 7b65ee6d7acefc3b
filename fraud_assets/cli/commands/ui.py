"""Start Dagster's UI and daemon on this machine only."""

import os
import socket
import subprocess
import sys
from argparse import ArgumentParser, Namespace

from fraud_assets.cli.arguments import add_data, add_home
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import DATA_VARIABLE, DEMO_DATA, HOME_VARIABLE, chosen_data, chosen_home, home_with_results
from fraud_assets.core.processes import aside, before_stopping, end

_HOST = "127.0.0.1"


def add_arguments(parser: ArgumentParser) -> None:
    add_data(parser)
    add_home(parser)
    parser.add_argument("--port", type=int, default=3000)


def main(arguments: Namespace) -> int:
    from filelock import FileLock, Timeout

    from fraud_assets.defs.instance import dagster_home, open_instance
    from fraud_assets.defs.lost_runs import fail_ui_runs
    from fraud_assets.defs.wiring import build_definitions, load_engines

    home = chosen_home(arguments.home) if arguments.data else home_with_results(arguments.home)
    data, port = chosen_data(arguments.data), arguments.port
    if not arguments.data and DATA_VARIABLE not in os.environ and (home.root / DEMO_DATA).is_dir():
        data = home.root / DEMO_DATA
    build_definitions(load_engines(data, home))  # a fault in the settings is clearer here than in the UI
    _require_free(port)
    try:
        alone = FileLock(dagster_home(home) / "ui.lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"A UI is already running on {home.root}. A second would run its schedules twice.") from None
    variables = {DATA_VARIABLE: str(data), HOME_VARIABLE: str(home.root), "DAGSTER_HOME": str(dagster_home(home))}
    command = [sys.executable, "-W", "ignore", "-m", "dagster", "dev", "--module-name", "fraud_assets.definitions"]
    address = ["--host", _HOST, "--port", str(port), "--log-level", "warning"]
    with alone:
        with open_instance(home) as instance:
            fail_ui_runs(instance)
        print(f"Dagster is starting at http://{_HOST}:{port} with the extracts in {data}. Ctrl+C stops it.")
        dagster = subprocess.Popen([*command, *address], env=os.environ | variables)
        # Left to itself, Dagster's code server would outlive the UI for as long as its runs take.
        with before_stopping(lambda: end([dagster.pid])):
            aside(dagster.wait)
    raise UserError("Dagster stopped by itself; its messages are above.")


def _require_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError):
        raise UserError(f"Port {port} cannot be used. Give another --port.") from None
