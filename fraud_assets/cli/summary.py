"""A few lines on what was published."""

from fraud_assets.core.home import Home
from fraud_assets.report.build import report_folder
from fraud_assets.report.folder import INDEX, Receipt
from fraud_assets.report.words import plural
from fraud_assets.store.published import open_published

_MOST_WARNINGS = 6


def summary(home: Home, domain: str, status: str) -> str:
    with open_published(home, domain) as warehouse:
        ((ranked, unlabelled),) = warehouse.sql("SELECT count(*), count(*) - count(label) FROM ranked").fetchall()
        ((rejected, bad),) = warehouse.sql("SELECT count(*), count(*) FILTER (bad) FROM rejected").fetchall()
        precisions = warehouse.sql(
            """SELECT protocol, map(list(model), list(value)) FROM evaluation WHERE metric = 'average_precision'
               GROUP BY protocol ORDER BY protocol <> 'forward', protocol LIMIT 1"""
        ).fetchall()
        warnings = warehouse.sql(
            """SELECT check_name, first(detail ORDER BY rowid), count(*) - 1 FROM findings WHERE NOT passed
               GROUP BY check_name ORDER BY check_name NOT IN ('signal', 'stale'), check_name"""
        ).fetchall()
    lines = [f"{domain}: {status}", f"{ranked:,} ranked, {unlabelled:,} of them without a label"]
    for protocol, value in precisions:
        lines.append(
            f"average precision {value['selected']:.3f} ({protocol}); "
            f"best single feature {value['best_single_feature']:.3f}, chance {value['chance']:.3f}"
        )
    if rejected:
        rows = f"{rejected:,} {plural('row', rejected)}"
        lines.append(f"{rows} set aside in `rejected` (bad: {bad:,}; repeats or totals: {rejected - bad:,})")
    for check, detail, more in warnings[:_MOST_WARNINGS]:
        lines.append(f"! {check}: {detail}" + f" (and {more} more in `findings`)" * bool(more))
    return "\n  ".join([*lines, f"warehouse: {home.usual_warehouse(domain)}", *report_lines(home, domain)])


def report_lines(home: Home, domain: str) -> list[str]:
    folder = report_folder(home, domain)
    if not (receipt := Receipt.read(folder)):
        return []
    return [
        f"report: {folder / INDEX} ({receipt.open_cases:,} cases open, {receipt.decided_cases:,} decided)",
        f"workbook: {folder / receipt.workbook}",
        *(
            f"! {name} is open or holds work that `decide` has not recorded; it was left as it is"
            for name in receipt.in_use
        ),
    ]
