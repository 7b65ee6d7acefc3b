"""The report's overview pictures, chosen by the tables that the warehouse holds."""

from fraud_assets.cases.results import Results
from fraud_assets.core.versions import digest
from fraud_assets.report.pictures.audits import audit_pictures
from fraud_assets.report.pictures.canvas import Picture
from fraud_assets.report.pictures.labels import label_pictures
from fraud_assets.report.pictures.models import model_pictures
from fraud_assets.report.pictures.spending import spending_pictures

Sections = dict[str, dict[str, Picture]]  # each section's pictures, by file name


def draw_pictures(shared: Results) -> Sections:
    """In any thread."""
    with shared.in_this_thread() as results:
        pictures = {
            "spending": [*spending_pictures(results)],
            "models": [*model_pictures(results)],
            "checks": [*audit_pictures(results), *label_pictures(results)],
        }
    return {
        section: {f"{picture.name}-{digest(picture.drawing.svg)[:8]}.svg": picture for picture in own}
        for section, own in pictures.items()
    }
