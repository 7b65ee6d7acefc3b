"""Sets up .venv on Windows, macOS or Linux, and runs one task in it. It needs only Python."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
TASKS = {
    "setup": [],
    "demo": [["fraud_assets", "demo"]],
    "quick": [["pytest", "-n", "2", "-m", "not slow"]],
    "test": [["pytest", "-n", "2", "--dist", "loadfile"]],
    "lint": [["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"]],
}


def run(*words: str) -> None:
    if status := subprocess.call([PYTHON, "-m", *words], cwd=ROOT):
        raise SystemExit(status)


def set_up() -> None:
    stamp, changed = VENV / "installed", max((ROOT / n).stat().st_mtime for n in ("pyproject.toml", "constraints.txt"))
    if stamp.exists() and stamp.stat().st_mtime >= changed:
        return
    print(f"Installing into {VENV}. The first time takes a few minutes.", flush=True)
    if Path(sys.prefix) != VENV:
        venv.create(VENV, with_pip=True, symlinks=os.name == "posix")
    run("pip", "install", "--quiet", "--constraint", "constraints.txt", "--editable", ".[dev,cluster]")
    stamp.touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    task = parser.parse_args().task
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before anything checks it)
        raise SystemExit(f"fraud-assets needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    set_up()
    for words in TASKS[task]:
        run(*words)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None
