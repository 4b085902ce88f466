"""The table in which the triggers of `notes/ranked/versions.py` keep each note's version."""

from typing import Any

from django.db import migrations

TABLE = "searchapp_fleetnote_versions"


def create(apps: Any, editor: Any) -> None:
    # Only `integer` makes a column SQLite's own row id.
    key = "integer" if editor.connection.vendor == "sqlite" else "bigint"
    editor.execute(
        f"CREATE TABLE {TABLE} (note {key} PRIMARY KEY, version bigint, revision bigint)"
    )
    editor.execute(f"CREATE INDEX {TABLE}_revision ON {TABLE} (revision)")


def drop(apps: Any, editor: Any) -> None:
    is_sqlite = editor.connection.vendor == "sqlite"
    for event in ("insert", "update", "delete", "truncate"):
        kind, cascade = ("TRIGGER", "") if is_sqlite else ("FUNCTION", "CASCADE")
        editor.execute(f"DROP {kind} IF EXISTS {TABLE}_{event} {cascade}")
    editor.execute(f"DROP TABLE {TABLE}")


class Migration(migrations.Migration):
    dependencies = [("searchapp", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
