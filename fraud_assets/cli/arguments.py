"""Arguments that several commands take."""

from argparse import ArgumentParser
from pathlib import Path

from fraud_assets.core.home import DATA_VARIABLE, HOME_VARIABLE


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, help=f"holds a folder a domain (${DATA_VARIABLE}, or ./data)")


def add_home(parser: ArgumentParser) -> None:
    parser.add_argument("--home", type=Path, help=f"holds the results (${HOME_VARIABLE}, or a folder here)")


def add_domains(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("domains", nargs="*", metavar="DOMAIN", help=f"default: {default}")


def add_verbose(parser: ArgumentParser) -> None:
    parser.add_argument("--verbose", action="store_true", help="print every step")
