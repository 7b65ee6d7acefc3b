"""Compute steps for a cluster."""

import os
from argparse import ArgumentParser, Namespace

from fraud_assets.cli.arguments import add_data, add_home
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import DATA_VARIABLE, HOME_VARIABLE, chosen_data, chosen_home


def add_arguments(parser: ArgumentParser) -> None:
    add_data(parser)
    add_home(parser)
    parser.add_argument(
        "--publish", action="store_true", help="also write the DuckDB files and reports; give it to one worker"
    )
    parser.add_argument("--processes", type=int, default=1, help="steps at once")
    parser.add_argument(
        "--lease", type=int, default=20, metavar="SECONDS", help="the silence after which its steps go to others"
    )


def main(arguments: Namespace) -> int:
    from fraud_assets.defs.cluster import BROKER_VARIABLE, COMPUTE_QUEUE, POSTGRES_VARIABLE, WAREHOUSE_QUEUE, on_cluster

    if not on_cluster():
        raise UserError(f"A worker needs {BROKER_VARIABLE} and {POSTGRES_VARIABLE}.")
    if min(arguments.processes, arguments.lease) < 1:
        raise UserError("--processes and --lease must be at least 1.")
    from fraud_assets.defs.instance import reach_servers
    from fraud_assets.defs.worker import serve

    reach_servers()
    os.environ[DATA_VARIABLE] = str(chosen_data(arguments.data))
    os.environ[HOME_VARIABLE] = str(chosen_home(arguments.home).root)
    queues = [WAREHOUSE_QUEUE, COMPUTE_QUEUE] if arguments.publish else [COMPUTE_QUEUE]
    serve(queues, arguments.processes, arguments.lease)
    return 0
