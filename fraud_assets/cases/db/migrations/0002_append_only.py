"""The database itself refuses to change or delete what was recorded.

SQLite drops a table's triggers when a migration rebuilds it, so such a migration must make them again.
"""

from typing import Any

from django.db import migrations

_TABLES = ("cases_event", "cases_snapshot", "cases_attachment", "cases_auditentry")
_REFUSAL = "'what was recorded cannot be changed'"


def _make_triggers(_: object, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute(
            "CREATE FUNCTION cases_refuse() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE EXCEPTION {_REFUSAL}; END $$"
        )
    for table in _TABLES:
        if editor.connection.vendor == "postgresql":
            editor.execute(
                f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
                "EXECUTE FUNCTION cases_refuse()"
            )
        else:
            for verb in ("update", "delete"):
                editor.execute(
                    f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
                )


class Migration(migrations.Migration):
    dependencies = (("cases", "0001_initial"),)
    operations = (migrations.RunPython(_make_triggers),)
