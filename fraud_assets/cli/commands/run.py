"""Rank the domains' cases and publish the results."""

from argparse import ArgumentParser, Namespace

from fraud_assets.cli.arguments import add_data, add_domains, add_home


def add_arguments(parser: ArgumentParser) -> None:
    add_domains(parser, "all that have a source")
    add_data(parser)
    add_home(parser)
    parser.add_argument("--year", type=int, action="append", default=[], help="of a yearly domain; may be repeated")


def main(arguments: Namespace) -> int:
    from fraud_assets.cli import running

    return running.main(arguments)
