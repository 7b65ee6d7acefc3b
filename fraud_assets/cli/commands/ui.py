"""Start Dagster's UI and daemon on this machine only."""

import os
import socket
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fraud_assets.cli.arguments import add_data, add_home, add_verbose
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import DATA_VARIABLE, DEMO_DATA, HOME_VARIABLE, chosen_data, chosen_home, home_with_results
from fraud_assets.core.processes import before_stopping, end

_HOST = "127.0.0.1"


def add_arguments(parser: ArgumentParser) -> None:
    add_data(parser)
    add_home(parser)
    parser.add_argument("--port", type=int, default=3000)
    parser.add_argument("--defs", type=Path, metavar="FILE", help="a Python file with Dagster definitions of your own")
    add_verbose(parser)


def main(arguments: Namespace) -> int:
    from filelock import FileLock, Timeout

    from fraud_assets.defs.extracts import observe_years
    from fraud_assets.defs.instance import LOST, dagster_home, open_instance, unfinished_runs
    from fraud_assets.defs.wiring import DEFS_VARIABLE, build_definitions
    from fraud_assets.domains.engines import load_engines

    home = chosen_home(arguments.home) if arguments.data else home_with_results(arguments.home)
    data, port = chosen_data(arguments.data), arguments.port
    if not arguments.data and DATA_VARIABLE not in os.environ and (home.root / DEMO_DATA).is_dir():
        data = home.root / DEMO_DATA
    if arguments.defs and not (arguments.defs.is_file() and arguments.defs.suffix == ".py"):
        raise UserError(f"{arguments.defs} is no Python file.")
    for engine in (engines := load_engines(data, home)):
        observe_years(engine)
    build_definitions(engines)  # a fault in the settings is clearer here than in the UI
    _require_free(port)
    try:
        alone = FileLock(dagster_home(home) / "ui.lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"A UI is already running on {home.root}. A second would run its schedules twice.") from None
    variables = {DATA_VARIABLE: str(data), HOME_VARIABLE: str(home.root), "DAGSTER_HOME": str(dagster_home(home))}
    variables |= {DEFS_VARIABLE: str(arguments.defs.resolve())} if arguments.defs else {}
    with alone:
        with open_instance(home) as instance:
            for run in unfinished_runs(instance):  # they ended with the last UI
                instance.report_run_failed(run, LOST)
        log = home.folder("logs") / "ui.log"
        print(f"Dagster is starting at http://{_HOST}:{port} with the extracts in {data}. Ctrl+C stops it.")
        _serve(port, variables, log, arguments.verbose)
    raise UserError(f"Dagster stopped by itself. Its messages are in {log}.")


def _serve(port: int, variables: dict[str, str], log: Path, verbose: bool) -> None:
    """Dagster writes to the log and never to the terminal, so what it says on being stopped is not shown."""
    command = [sys.executable, "-W", "ignore", "-m", "dagster", "dev", "--module-name", "fraud_assets.definitions"]
    options = ["--host", _HOST, "--port", str(port), "--log-level", "info" if verbose else "warning"]
    with log.open("wb") as output, log.open(encoding="utf-8", errors="replace") as written:
        dagster = subprocess.Popen([*command, *options], env=os.environ | variables, stdout=output, stderr=output)
        # Left to itself, Dagster's code server would outlive the UI for as long as its runs take.
        with before_stopping(lambda: end([dagster.pid])):
            while dagster.poll() is None:
                time.sleep(0.2)
                print(written.read() if verbose else "", end="")


def _require_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError):
        raise UserError(f"Port {port} cannot be used. Give another --port.") from None
