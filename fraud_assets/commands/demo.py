"""`fraud-assets demo`."""

from argparse import Namespace

from fraud_assets.commands.run import run_domains
from fraud_assets.domains import BUILT_IN, write_sample
from fraud_assets.errors import UserError
from fraud_assets.home import (
    DEMO_DATA,
    DEMO_HOME,
    chosen_home,
)

_SEED = 1


def main(arguments: Namespace) -> int:
    home = chosen_home(arguments.home, DEMO_HOME)
    data, names = home.root / DEMO_DATA, arguments.domains or BUILT_IN
    if unknown := sorted(set(names) - set(BUILT_IN)):
        raise UserError(f"{unknown[0]} is no domain. There are {', '.join(BUILT_IN)}.")
    if real := [name for name in home.published_domains() if not (data / name).exists()]:
        raise UserError(f"{home.root} holds real results for {real[0]}. Give the demo a --home of its own.")
    home.folder(DEMO_DATA)
    print(f"Writing synthetic extracts to {data}")
    for name in names:
        write_sample(name, data, _SEED)
    status = run_domains(data, home, names)
    if status == 0:
        print(f"\nAll of this is synthetic. See its lineage with: fraud-assets ui --home {home.root}")
    return status
