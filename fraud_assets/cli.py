"""The `fraud-assets` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from fraud_assets.errors import UserError
from fraud_assets.home import DATA_VARIABLE, HOME_VARIABLE
from fraud_assets.processes import before_stopping, take_charge


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fraud-assets", description="Turns raw extracts into short, explained review queues."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, data: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose)
        if data:
            sub.add_argument("--data", type=Path, help=f"holds a folder a domain (${DATA_VARIABLE}, or ./data)")
        sub.add_argument("--home", type=Path, help=f"holds the results (${HOME_VARIABLE}, or a folder here)")
        return sub

    demo = command("demo", "Write synthetic extracts for every domain and run them.")
    demo.add_argument("domains", nargs="*", metavar="DOMAIN", help="default: all")
    run = command("run", "Rank the domains' cases and publish the results.", data=True)
    run.add_argument("domains", nargs="*", metavar="DOMAIN", help="default: all that have a source")
    run.add_argument("--year", type=int, action="append", default=[], help="of a yearly domain; may be repeated")
    ui = command("ui", "Start Dagster's UI and daemon on this machine only.", data=True)
    ui.add_argument("--port", type=int, default=3000)
    report = command("report", "Write the auditors' pages and workbook again from the published results.")
    report.add_argument("domains", nargs="*", metavar="DOMAIN", help="default: all that are published")
    decide = command("decide", "Record reviewers' outcomes, and refresh the report.")
    decide.add_argument("domain", metavar="DOMAIN")
    decide.add_argument(
        "file", metavar="FILE", type=Path, help="queue.xlsx, or a CSV of entity_id, period, outcome, note"
    )
    decide.add_argument("--by", metavar="NAME", help="who decided, where a row names no reviewer (default: your login)")
    worker = command("worker", "Compute steps for a cluster.", data=True)
    worker.add_argument(
        "--publish", action="store_true", help="also write the DuckDB files and reports; give it to one worker"
    )
    worker.add_argument("--processes", type=int, default=1, help="steps at once")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    if argv is None:  # else another program has called, whose process this is
        take_charge()
    try:
        with before_stopping(lambda: os.write(2, b"fraud-assets: stopped. The published results are whole.\n")):
            return int(import_module(f"fraud_assets.commands.{arguments.command}").main(arguments))
    except (UserError, OSError) as error:
        print(f"fraud-assets: {error}", file=sys.stderr)
        return 1
