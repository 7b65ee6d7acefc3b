"""`fraud-assets report`."""

import sys
from argparse import Namespace

from fraud_assets.commands.summary import report_lines
from fraud_assets.decisions.results import require_published
from fraud_assets.errors import UserError
from fraud_assets.home import home_with_results
from fraud_assets.report.build import build_report


def main(arguments: Namespace) -> int:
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
