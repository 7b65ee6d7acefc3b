"""Show how each file would be read, and the settings that would change that. Stores nothing."""

from argparse import ArgumentParser, Namespace
from functools import partial

from fraud_assets.cli.arguments import add_data, add_domains
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import chosen_data, chosen_home


def add_arguments(parser: ArgumentParser) -> None:
    add_domains(parser, "all that have files")
    add_data(parser)


def main(arguments: Namespace) -> int:
    from fraud_assets.domains import load_domains
    from fraud_assets.ingest.files import data_files
    from fraud_assets.ingest.inspection import inspect_extracts, inspect_files
    from fraud_assets.tables.table import Place

    data = chosen_data(arguments.data)
    if not data.is_dir():
        raise UserError(f"{data} is no folder. Give --data the folder that holds one folder a domain.")
    domains = load_domains(data, arguments.domains)
    chosen = [name for name in domains if data_files(data / name)]
    if not chosen or (arguments.domains and len(chosen) < len(domains)):
        raise UserError(f"{data} has no file in {', '.join(f'{name}/' for name in domains if name not in chosen)}.")
    refusals = []
    for name in chosen:
        domain, place = domains[name], Place(name, data, chosen_home())
        if domain.extracts:
            found = inspect_extracts(place.folder, partial(domain.extracts, place), domain.options)
        else:
            found = inspect_files(place.folder, domain.sources, domain.options, domain.first_year)
        print("\n".join([name, *found.lines, ""]))
        refusals += [f"{name} would stop: {refusal}" for refusal in found.refusals]
    print("\n".join(refusals) or "Every file can be read.")
    return int(bool(refusals))
