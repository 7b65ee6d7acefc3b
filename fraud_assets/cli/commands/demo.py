"""Write synthetic extracts for every domain and run them."""

from argparse import ArgumentParser, Namespace
from functools import partial

from fraud_assets.cli.arguments import add_domains, add_home, add_verbose
from fraud_assets.cli.outcomes import DOMAINS_AT_ONCE, Outcome, announce
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import DEMO_DATA, DEMO_HOME, Home, chosen_home
from fraud_assets.core.processes import side_by_side

_SEED = 1


def add_arguments(parser: ArgumentParser) -> None:
    add_domains(parser, "all")
    add_home(parser)
    add_verbose(parser)


def main(arguments: Namespace) -> int:
    from fraud_assets.cli.progress import showing_progress
    from fraud_assets.domains import SAMPLES

    home = chosen_home(arguments.home, DEMO_HOME)
    data, names = home.root / DEMO_DATA, list(dict.fromkeys(arguments.domains or SAMPLES))
    if unknown := sorted(set(names) - set(SAMPLES)):
        raise UserError(f"{unknown[0]} is no domain. There are {', '.join(SAMPLES)}.")
    if real := [name for name in home.published_domains() if not (data / name).exists()]:
        raise UserError(f"{home.root} holds real results for {real[0]}. Give the demo a --home of its own.")
    home.folder(DEMO_DATA)
    print(f"Writing synthetic extracts to {data}")
    with showing_progress(arguments.verbose):
        outcomes = side_by_side(partial(_demonstrate, home), names, DOMAINS_AT_ONCE)
    status = announce(outcomes)
    if status == 0:
        print(f"\nAll of this is synthetic. See its lineage with: fraud-assets ui --home {home.root}")
        print(f"Work the cases in your browser: fraud-assets serve --home {home.root}")
    return status


def _demonstrate(home: Home, name: str) -> Outcome:
    # These take seconds to import, and the process that only waits has no use for them.
    from fraud_assets.cli.running import run_one, unchanged
    from fraud_assets.domains import write_sample
    from fraud_assets.domains.engines import load_engines
    from fraud_assets.tables.deliveries import start_afresh

    write_sample(name, data := home.root / DEMO_DATA, _SEED)
    (engine,) = load_engines(data, home, [name])
    start_afresh(engine.place)
    return unchanged(engine, ()) or run_one(data, home, (), False, name)
