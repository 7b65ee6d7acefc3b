"""Starts PostgreSQL, Redis and workers on loopback, and stops them again."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from fraud_assets.defs.cluster import BROKER_VARIABLE, POSTGRES_VARIABLE
from fraud_assets_tests import manual
from harness.product import COMMAND, ROOT

PASSWORD = "pw-that-must-not-leak"
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
IS_INSTALLED = bool(POSTGRES and shutil.which("redis-server"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


@contextmanager
def running(arguments, **options):
    process = subprocess.Popen(list(map(str, arguments)), start_new_session=True, **options)
    try:
        yield process
    finally:
        for each in alive(process):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def alive(process):
    """It and all that it started, orphans too."""
    found = []
    for each in psutil.process_iter():
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            found += [each] * (os.getsid(each.pid) == process.pid and each.status() != psutil.STATUS_ZOMBIE)
    return found


def stop(process, number):
    """As a terminal sends Ctrl+C to the whole group, or `kill` SIGTERM to one process. Nothing may be left."""
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    assert process.wait(60) == 128 + number
    wait_for(lambda: not alive(process), 10)


@contextmanager
def servers():
    """Yields the environment that points at them."""
    database, broker = free_port(), free_port()
    owner = {"user": "postgres"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if owner:
            shutil.chown(folder, "postgres")
        quiet = {"cwd": folder, "stdout": subprocess.DEVNULL}
        (folder / "password").write_text(PASSWORD)
        initialise = [POSTGRES / "initdb", "-D", "db", "-U", "postgres", "--pwfile=password", "-A", "md5", "--no-sync"]
        subprocess.run(initialise, check=True, **quiet, **owner)
        control = [POSTGRES / "pg_ctl", "-D", "db", "-l", "log"]
        listen = f"-h 127.0.0.1 -p {database} -k {folder} -c fsync=off"
        subprocess.run([*control, "-o", listen, "start"], check=True, **quiet, **owner)
        stack.callback(subprocess.run, [*control, "-m", "immediate", "stop"], **quiet, **owner)
        (statements,) = manual.blocks("pgsql", [manual.CLUSTER])
        psql = [POSTGRES / "psql", "-v", "ON_ERROR_STOP=1", f"postgresql://postgres:{PASSWORD}@127.0.0.1:{database}"]
        subprocess.run(psql, input=statements.replace("'password'", f"'{PASSWORD}'"), text=True, check=True, **quiet)
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", broker, "--requirepass", PASSWORD, "--save", ""]
        stack.enter_context(running(redis, **quiet))
        yield os.environ | {
            POSTGRES_VARIABLE: f"postgresql+psycopg2://fraud_assets:{PASSWORD}@127.0.0.1:{database}/fraud_assets",
            BROKER_VARIABLE: f"redis://:{PASSWORD}@127.0.0.1:{broker}/0",
            "PYTHONPATH": str(ROOT),
        }


def documented(start, folder, environment, log, *more):
    """Starts the command of docs/how-to/cluster.md that begins so."""
    (words,) = [words[1:] for words in manual.shell_commands([manual.CLUSTER]) if " ".join(words[1:]).startswith(start)]
    return running([*COMMAND, *words, *more], env=environment, cwd=folder, stdout=log, stderr=log)
