"""Copies one case database into an empty one, of either kind."""

from itertools import islice

from django.apps import apps
from django.core.management.color import no_style
from django.db import connections

from fraud_assets.cases.db.models import Attachment, Snapshot

_ROWS_AT_ONCE = {Attachment: 4, Snapshot: 200}


def copy_rows(source: str, target: str) -> None:
    """The caller holds a transaction on each. Sessions stay behind."""
    tables = list(apps.get_app_config("cases").get_models())
    for table in tables:
        size = _ROWS_AT_ONCE.get(table, 2_000)
        rows = table.objects.using(source).order_by("pk").iterator(size)
        while batch := list(islice(rows, size)):
            table.objects.using(target).bulk_create(batch)
    with connections[target].cursor() as cursor:
        for statement in connections[target].ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)
