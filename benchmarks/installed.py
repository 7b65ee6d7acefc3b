"""Runs the demo, the UI and the workbench from a wheel, and then from a git URL, installed outside the checkout."""

import argparse
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from harness.product import ROOT
from harness.smoke import smoke


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", metavar="DOMAIN", help="of the demo; default: all")
    parser.add_argument("--latest", action="store_true", help="take the newest dependencies, not constraints.txt's")
    arguments = parser.parse_args()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "FRAUD_ASSETS"))}
    with tempfile.TemporaryDirectory() as folder:
        venv.create(Path(folder, "venv"), with_pip=True)
        programs = Path(folder, "venv", "Scripts" if sys.platform == "win32" else "bin")

        def pip(*words: str | Path) -> None:
            subprocess.run(
                [programs / "python", "-m", "pip", "--quiet", *words], check=True, cwd=folder, env=environment
            )

        pip("wheel", "--no-deps", ROOT)
        (wheel,) = Path(folder).glob("*.whl")
        pinned = [] if arguments.latest else ["--constraint", str(ROOT / "constraints.txt")]
        for source in (str(wheel), f"git+{ROOT.as_uri()}"):
            print(f"\nInstalling {source}", flush=True)
            pip("install", *pinned, source)
            smoke([programs / "fraud-assets"], arguments.domains, environment)
            pip("uninstall", "--yes", "fraud-assets")  # its dependencies serve the next


if __name__ == "__main__":
    main()
