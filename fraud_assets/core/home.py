"""Where things are kept, and how they get there whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

DATA_VARIABLE, HOME_VARIABLE = "FRAUD_ASSETS_DATA", "FRAUD_ASSETS_HOME"
USUAL_HOME, DEMO_HOME, DEMO_DATA = "fraud-assets-home", "fraud-assets-demo", "demo-data"


@dataclass(frozen=True)
class Home:
    root: Path

    def folder(self, *names: str) -> Path:
        """Made on first use, for its owner alone. Access that the owner grants later is left as it is."""
        path = self.root
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in names:
            path /= name
            path.mkdir(mode=0o700, exist_ok=True)
        return path

    def warehouse(self, domain: str) -> Path:
        return self.root / "warehouse" / f"{domain}.duckdb"

    def published_domains(self) -> list[str]:
        return sorted(path.stem for path in (self.root / "warehouse").glob("*.duckdb"))


def chosen_data(given: str | Path | None = None) -> Path:
    return Path(given or os.environ.get(DATA_VARIABLE) or "data").resolve()


def chosen_home(given: str | Path | None = None, default: str = USUAL_HOME) -> Home:
    return Home(Path(given or os.environ.get(HOME_VARIABLE) or default).resolve())


def home_with_results(given: Path | None) -> Home:
    """For commands that look at results: where only the demo has run, its home is meant."""
    is_demo_alone = Path(DEMO_HOME).is_dir() and not Path(USUAL_HOME).is_dir()
    return chosen_home(given, DEMO_HOME if is_demo_alone else USUAL_HOME)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path to write, which becomes `target` in one step, or not at all.

    The draft's name is fixed, so the next attempt clears what a kill left. Callers hold a lock.
    """
    draft = target.with_name(f".{target.name}.draft")
    draft.unlink(missing_ok=True)
    try:
        yield draft
        put_in_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def put_in_place(draft: Path, target: Path) -> None:
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    draft.replace(target)
