"""`fraud-assets worker`."""

import os
from argparse import Namespace

from fraud_assets.assets.cluster import BROKER_VARIABLE, COMPUTE_QUEUE, POSTGRES_VARIABLE, WAREHOUSE_QUEUE, on_cluster
from fraud_assets.errors import UserError
from fraud_assets.home import DATA_VARIABLE, HOME_VARIABLE, chosen_data, chosen_home


def main(arguments: Namespace) -> int:
    if not on_cluster():
        raise UserError(f"A worker needs {BROKER_VARIABLE} and {POSTGRES_VARIABLE}.")
    from fraud_assets.assets.worker import serve

    os.environ[DATA_VARIABLE] = str(chosen_data(arguments.data))
    os.environ[HOME_VARIABLE] = str(chosen_home(arguments.home).root)
    serve([COMPUTE_QUEUE, WAREHOUSE_QUEUE] if arguments.publish else [COMPUTE_QUEUE], arguments.processes)
    return 0
