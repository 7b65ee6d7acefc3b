"""The `fraud-assets` command."""

import argparse
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from fraud_assets.cli import commands
from fraud_assets.cli.macos import require_openmp
from fraud_assets.core.errors import UserError
from fraud_assets.core.processes import before_stopping, handle_stop_signals


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fraud-assets", description="Turns raw extracts into short, explained review queues."
    )
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{found.name}")
        command = choices.add_parser(found.name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(main=module.main)
        module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # else another program has called, whose process this is
        handle_stop_signals()
    arguments = _parser().parse_args(argv)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    try:
        if sys.platform == "darwin":
            require_openmp()
        with before_stopping(lambda: os.write(2, b"fraud-assets: stopped. The published results are whole.\n")):
            return int(arguments.main(arguments))
    except (UserError, OSError) as error:
        print(f"fraud-assets: {error}", file=sys.stderr)
        return 1
