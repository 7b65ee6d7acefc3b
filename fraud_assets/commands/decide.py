"""`fraud-assets decide`."""

import getpass
from argparse import Namespace
from collections import Counter

from fraud_assets.commands.summary import report_lines
from fraud_assets.decisions.log import Log
from fraud_assets.decisions.record import record
from fraud_assets.errors import UserError
from fraud_assets.home import home_with_results
from fraud_assets.report.build import build_report

_MOST_NAMED = 20


def main(arguments: Namespace) -> int:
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
