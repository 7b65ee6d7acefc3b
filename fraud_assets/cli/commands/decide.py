"""Record reviewers' outcomes, and refresh the report."""

import getpass
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from fraud_assets.cli.arguments import add_home
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import home_with_results

_MOST_NAMED = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domain", metavar="DOMAIN")
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="queue.xlsx, or a CSV of entity_id, period, outcome, note"
    )
    add_home(parser)
    parser.add_argument("--by", metavar="NAME", help="who decided, where a row names no reviewer (default: your login)")


def main(arguments: Namespace) -> int:
    from fraud_assets.cases.log import Log
    from fraud_assets.cases.record import record
    from fraud_assets.cli.summary import report_lines
    from fraud_assets.report.build import build_report

    home, name = home_with_results(arguments.home), arguments.domain
    if not arguments.file.is_file():
        raise UserError(f"{arguments.file} is no file. Give a filled-in queue.xlsx or a CSV.")
    done = record(Log(home, name), arguments.file, arguments.by or getpass.getuser())
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in Counter(d.outcome for d in done.new).items())
    print(f"{name}: recorded {outcomes or 'nothing new'}" + f"; {done.known:,} already in the log" * bool(done.known))
    for row in done.passed_over[:_MOST_NAMED]:
        print(f"  ! not recorded, {row}")
    if more := len(done.passed_over[_MOST_NAMED:]):
        print(f"  ! and {more:,} more rows")
    build_report(home, name)
    print("\n".join(f"  {line}" for line in report_lines(home, name)))
    return 0
