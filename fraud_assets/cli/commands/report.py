"""Write the auditors' pages and workbook again from the published results."""

import sys
from argparse import ArgumentParser, Namespace

from fraud_assets.cli.arguments import add_domains, add_home
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import home_with_results


def add_arguments(parser: ArgumentParser) -> None:
    add_domains(parser, "all that are published")
    add_home(parser)


def main(arguments: Namespace) -> int:
    from fraud_assets.cases.results import require_published
    from fraud_assets.cli.summary import report_lines
    from fraud_assets.report.build import build_report

    home = home_with_results(arguments.home)
    if not (names := arguments.domains or home.published_domains()):
        raise UserError(f"{home.root} holds no published results. Run a domain first, or give another --home.")
    for name in names:
        require_published(home, name)
    failures = []
    for name in names:
        try:
            receipt = build_report(home, name)
            print("\n  ".join([f"{name}: {receipt.verdict}", *report_lines(home, name)]))
        except UserError as error:
            failures.append(f"fraud-assets: {name}: {error}")
    for failure in failures:
        print(failure, file=sys.stderr)
    return int(bool(failures))
