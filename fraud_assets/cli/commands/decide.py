"""Record reviewers' work from a workbook or a CSV, and refresh the report."""

from argparse import ArgumentParser, Namespace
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
    parser.add_argument("--settle", action="store_true", help="the file's outcomes replace those that stand")


def main(arguments: Namespace) -> int:
    from fraud_assets.cases.record import record
    from fraud_assets.cli.summary import report_lines
    from fraud_assets.report.build import build_report

    home, name = home_with_results(arguments.home), arguments.domain
    if not arguments.file.is_file():
        raise UserError(f"{arguments.file} is no file. Give a filled-in queue.xlsx or a CSV.")
    done = record(home, name, arguments.file, arguments.by, arguments.settle)
    recorded = ", ".join(f"{count:,} {kind}" for kind, count in done.recorded.items())
    print(f"{name}: recorded {recorded or 'nothing new'}" + f"; {done.known:,} already recorded" * bool(done.known))
    warnings = [
        *(f"disputed, {row}: another outcome stands beside it" for row in done.disputed),
        *(f"not recorded, {row}" for row in done.passed_over),
    ]
    for warning in warnings[:_MOST_NAMED]:
        print(f"  ! {warning}")
    if more := len(warnings[_MOST_NAMED:]):
        print(f"  ! and {more:,} more rows")
    if warnings:
        print("  To have the last word, decide in the current workbook or the workbench, or add --settle.")
        print("  Only a supervisor, in the workbench, can replace an outcome that was signed or settled.")
    build_report(home, name)
    print("\n".join(f"  {line}" for line in report_lines(home, name)))
    return 0
