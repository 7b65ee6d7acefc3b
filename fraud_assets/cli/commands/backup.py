"""Copy all that cannot be rebuilt into one zip file, while people work."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fraud_assets.cli.arguments import add_home
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import home_with_results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="the zip file to write; unzip it into a home to restore"
    )
    add_home(parser)


def main(arguments: Namespace) -> int:
    from fraud_assets.cases.db.backup import KEPT_FOLDERS, back_up

    home, target = home_with_results(arguments.home), arguments.file.resolve()
    if not any((home.root / name).is_dir() for name in KEPT_FOLDERS):
        raise UserError(f"{home.root} holds nothing to back up. Give another --home.")
    if target.is_dir() or not target.parent.is_dir() or target.is_relative_to(home.root):
        raise UserError(f"{target} must be a file in a folder that exists, outside the home.")
    back_up(home, target)
    print(f"Backed up the cases, deliveries and models of {home.root} to {target}")
    return 0
