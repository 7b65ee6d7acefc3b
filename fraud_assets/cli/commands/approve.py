"""Let one model version score new work from now on."""

import getpass
from argparse import ArgumentParser, Namespace

from fraud_assets.cli.arguments import add_home
from fraud_assets.core.home import home_with_results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domain", metavar="DOMAIN")
    parser.add_argument("version", metavar="VERSION", help="as `fraud-assets models` lists it")
    add_home(parser)


def main(arguments: Namespace) -> int:
    from fraud_assets.models.registry import approve

    approve(home_with_results(arguments.home), arguments.domain, arguments.version, getpass.getuser())
    print(f"{arguments.domain}: {arguments.version} is approved. `score` uses it now, and `ranked` from the next run.")
    return 0
