"""Where a home's case database is. Asking costs no import of Django."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from fraud_assets.cases.log_1 import damaged, log_files
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home, replacing

URL_VARIABLE = "FRAUD_ASSETS_CASES_URL"
FOLDER, SQLITE_FILE, MARKER_FILE = "decisions", "cases.sqlite3", "database.json"
SQLITE, POSTGRESQL = "sqlite", "postgresql"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Marker:
    """Names the home's database, so that a missing or a foreign one is never taken for it."""

    engine: str
    office: str  # the id that the database holds too
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, home: Home) -> "Marker | None":
        path = home.root / FOLDER / MARKER_FILE
        try:
            content = json.loads(path.read_text("utf-8"))
            if (found := content["format_version"]) > FORMAT_VERSION:
                raise UserError(f"{path} has format {found}, from a later release. Upgrade fraud-assets.")
            return cls(**content)
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            raise damaged(path) from None

    def write(self, folder: Path) -> None:
        with replacing(folder / MARKER_FILE) as draft:
            draft.write_text(json.dumps(asdict(self)), "utf-8")


def sqlite_path(home: Home) -> Path:
    return home.root / FOLDER / SQLITE_FILE


def server_lock_path(home: Home) -> Path:
    return home.folder("locks") / "serve.lock"


def has_database(home: Home) -> bool:
    """False where nobody has worked on a case yet."""
    return bool(os.environ.get(URL_VARIABLE) or Marker.read(home) or sqlite_path(home).exists() or log_files(home))
