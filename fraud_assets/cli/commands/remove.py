"""List what was delivered to a domain, or take files or years out of it."""

from argparse import ArgumentParser, Namespace

from fraud_assets.cli.arguments import add_data, add_home
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import chosen_data, chosen_home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domain", metavar="DOMAIN")
    parser.add_argument("files", nargs="*", metavar="FILE", help="as listed; with no file and no year, only lists")
    parser.add_argument("--year", type=int, action="append", default=[], help="of a yearly domain; may be repeated")
    add_data(parser)
    add_home(parser)


def main(arguments: Namespace) -> int:
    from filelock import FileLock

    from fraud_assets.domains import load_domains
    from fraud_assets.store.stages import StageStore
    from fraud_assets.tables.deliveries import (
        accepted_record,
        has_deliveries,
        remove_deliveries,
        remove_years,
        store_of,
    )
    from fraud_assets.tables.publish import WAREHOUSE
    from fraud_assets.tables.table import Place

    name = arguments.domain
    place = Place(name, chosen_data(arguments.data), chosen_home(arguments.home))
    if not has_deliveries(place):
        raise UserError(f"Nothing was delivered to {name} in {place.home.root}.")
    if arguments.files and arguments.year:
        raise UserError("Name files or years, not both.")
    # A cluster's runs from the UI take only the second lock.
    with FileLock(place.home.folder("locks") / f"{name}.lock"), StageStore(place.home, name).lock(WAREHOUSE, None):
        if arguments.year:
            rows = remove_years(load_domains(place.data, [name])[name], place, arguments.year)
        elif arguments.files:
            gone = remove_deliveries(place, arguments.files)
            rows = sum(each.row_count for each in gone)
            for file in sorted({each.file for each in gone if not each.is_superseded}):
                if (place.folder / file).is_file():
                    print(f"{file} is still in {place.folder}, so the next run reads it as it is now.")
        else:
            with store_of(place).lock():
                for each in accepted_record(store_of(place)).deliveries:
                    print(f"{each.row_count:>12,} rows of {each.source}: {each.name}")
            return 0
    print(f"{name}: removed {rows:,} rows. Run it again to publish that. Reviewers' decisions are kept.")
    return 0
