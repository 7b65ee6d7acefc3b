"""Writes a domain's report from its published results and its decisions."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from fraud_assets.cases.progress import read_hit_rates, read_progress, work_version
from fraud_assets.cases.queue import select_queue
from fraud_assets.cases.results import open_results
from fraud_assets.core.home import Home
from fraud_assets.core.versions import code_version, digest
from fraud_assets.report.folder import CASES, INDEX, PICTURES, WORKBOOK, Receipt, drafting, sort_workbooks, swap_in


def report_folder(home: Home, domain: str) -> Path:
    return home.root / "reports" / domain


def is_current(home: Home, domain: str) -> bool:
    folder = report_folder(home, domain)
    receipt = Receipt.read(folder)
    if not receipt or not home.warehouse(domain).exists() or receipt.recipe != _recipe(home, domain):
        return False
    return all((folder / name).exists() for name in (INDEX, CASES, PICTURES, WORKBOOK, receipt.workbook))


def build_report(home: Home, domain: str) -> Receipt:
    # Imported here, so that a run with nothing to do never loads what draws and writes.
    from fraud_assets.report.pages import Draft, Site, write_index, write_pages
    from fraud_assets.report.pictures import draw_pictures
    from fraud_assets.report.rendering import compile_templates
    from fraud_assets.report.verdict import reach_verdict
    from fraud_assets.report.workbook import write_workbook

    with FileLock(home.folder("locks") / f"{domain}.report.lock"):
        recipe, folder = _recipe(home, domain), home.folder("reports", domain)
        with drafting(folder) as draft:
            # The other threads work while this one waits for its queries.
            with open_results(home, domain) as results, ThreadPoolExecutor(2) as pool:
                results.remember_layout()
                pictures = pool.submit(draw_pictures, results)
                pool.submit(compile_templates)
                queue, rates = select_queue(results, read_progress(results)), read_hit_rates(results)
                verdict = reach_verdict(results, rates)
                workbook = pool.submit(write_workbook, results, queue, verdict, draft / WORKBOOK)
                site = Site.of(results, queue, verdict)
                sections, pages = pictures.result(), Draft(draft, folder)
                write_pages(site, sections, pages)
                workbook.result()
                # Last of all, since a reviewer may save at any moment.
                workbooks = sort_workbooks(results, folder)
                write_index(site, rates, sections, workbooks, draft / INDEX)
            counts = queue.open_count, queue.decided_count
            receipt = Receipt(recipe, workbooks.current, workbooks.in_use, verdict.sentence, *counts)
            return swap_in(draft, folder, receipt, workbooks.spent, pages.unchanged)


def _recipe(home: Home, domain: str) -> str:
    file = home.warehouse(domain).stat()
    return digest(code_version(__name__), file.st_size, file.st_mtime_ns, work_version(home, domain))
