"""The report's overview pictures, chosen by the tables that the warehouse holds."""

import shutil
from pathlib import Path

from fraud_assets.cases.results import Results
from fraud_assets.core.versions import code_version, digest
from fraud_assets.report.pictures.audits import audit_pictures
from fraud_assets.report.pictures.canvas import Picture
from fraud_assets.report.pictures.labels import label_pictures
from fraud_assets.report.pictures.models import model_pictures
from fraud_assets.report.pictures.spending import spending_pictures

Sections = dict[str, dict[str, Picture]]  # each section's pictures, by file name


def write_pictures(results: Results, folder: Path, drawn: Path) -> Sections:
    """`drawn` holds the last report's, which are used again where their data is the same."""
    pictures = {
        "spending": [*spending_pictures(results)],
        "models": [*model_pictures(results)],
        "checks": [*audit_pictures(results), *label_pictures(results)],
    }
    folder.mkdir()
    sections: Sections = {}
    for section, own in pictures.items():
        sections[section] = {f"{p.name}-{digest(code_version(__name__), p.data)[:8]}.svg": p for p in own}
        for name, picture in sections[section].items():
            if (drawn / name).exists():
                shutil.copyfile(drawn / name, folder / name)
            else:
                picture.save(folder / name)
    return sections
