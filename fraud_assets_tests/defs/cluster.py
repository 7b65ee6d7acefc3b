"""Starts PostgreSQL, Redis and workers, and stops them again."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from fraud_assets.defs.cluster import BROKER_VARIABLE, POSTGRES_VARIABLE
from fraud_assets_tests import manual
from harness.product import ROOT
from harness.smoke import wait_for
from harness.workbench import free_port

PASSWORD = "pw-that-must-not-leak"
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
IS_INSTALLED = bool(POSTGRES and shutil.which("redis-server"))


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
def servers(address="127.0.0.1", prefix=()):
    """On the host where `prefix` runs commands. Yields the environment that points at them, and a way to ask SQL."""
    database, broker = free_port(), free_port()
    as_owner = ["runuser", "-u", "postgres", "--"] * (os.geteuid() == 0)  # PostgreSQL refuses to run as root
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if as_owner:
            shutil.chown(folder, "postgres")

        def postgres(program, *words, **options):
            command = [*prefix, *as_owner, POSTGRES / program, *words]
            return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True, **options).stdout

        def ask(sql, name="fraud_assets"):
            socket_and_user = ["-h", folder, "-p", str(database), "-U", "postgres"]
            return postgres("psql", *socket_and_user, "-At", "-v", "ON_ERROR_STOP=1", name, input=sql)

        postgres("initdb", "-D", "db", "-U", "postgres", "-A", "trust", "--no-sync")
        (folder / "db" / "pg_hba.conf").write_text("local all all trust\nhost all all all scram-sha-256\n")
        listen = f"-h {address} -p {database} -k {folder} -c fsync=off"
        postgres("pg_ctl", "-D", "db", "-l", "log", "-o", listen, "start")
        stack.callback(postgres, "pg_ctl", "-D", "db", "-m", "immediate", "stop")
        (statements,) = manual.blocks("pgsql", [manual.CLUSTER])
        ask(statements.replace("'password'", f"'{PASSWORD}'"), "postgres")
        redis = ["redis-server", "--bind", address, "--port", broker, "--requirepass", PASSWORD, "--save", ""]
        stack.enter_context(running([*prefix, *redis], cwd=folder, stdout=subprocess.DEVNULL))
        ping = [*prefix, "redis-cli", "-h", address, "-p", str(broker), "ping"]
        wait_for(lambda: b"NOAUTH" in subprocess.run(ping, capture_output=True).stdout)
        urls = {
            POSTGRES_VARIABLE: f"postgresql+psycopg2://fraud_assets:{PASSWORD}@{address}:{database}/fraud_assets",
            BROKER_VARIABLE: f"redis://:{PASSWORD}@{address}:{broker}/0",
        }
        yield os.environ | urls | {"PYTHONPATH": str(ROOT)}, ask


@contextmanager
def documented(start, folder, environment, *more, prefix=()):
    """Starts the command of the cluster's page that begins so, on the toy domain. All write to the file `log`."""
    (words,) = [words[1:] for words in manual.shell_commands([manual.CLUSTER]) if " ".join(words[1:]).startswith(start)]
    command = [*prefix, sys.executable, "-m", "fraud_assets_tests.defs.toy_command", *words, *more]
    with (
        (folder / "log").open("a") as log,
        running(command, env=environment, cwd=folder, stdout=log, stderr=log) as run,
    ):
        yield run
