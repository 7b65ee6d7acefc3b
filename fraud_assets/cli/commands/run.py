"""Rank the domains' cases and publish the results."""

from argparse import ArgumentParser, Namespace

from fraud_assets.cli.arguments import add_data, add_domains, add_home, add_verbose
from fraud_assets.cli.outcomes import announce
from fraud_assets.core.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    add_domains(parser, "all that have a source")
    add_data(parser)
    add_home(parser)
    parser.add_argument("--year", type=int, action="append", default=[], help="of a yearly domain; may be repeated")
    parser.add_argument("--force", action="store_true", help="build every table again, changed or not")
    add_verbose(parser)


def main(arguments: Namespace) -> int:
    from fraud_assets.cli.progress import showing_progress
    from fraud_assets.cli.running import run_domains
    from fraud_assets.defs.failures import alert

    try:
        with showing_progress(arguments.verbose):
            outcomes = run_domains(arguments)
    except (UserError, OSError) as error:
        alert("run", str(error))
        raise
    return announce(outcomes)
