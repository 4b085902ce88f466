"""Firings, and the URLs and alerts that the stored notes mention."""

from typing import Any

from django.db import migrations, models

from searchapp.models.reference import mentions_in
from searchapp.runtime.batching import batched


def record_mentions(apps: Any, editor: Any) -> None:
    model, database = apps.get_model("searchapp", "Reference"), editor.connection.alias
    rows = (
        model(note_id=note.id, **values)
        for note in apps.get_model("searchapp", "FleetNote").objects.using(database).iterator(100)
        for values in mentions_in(note.subject, note.body, note.tags)
    )
    for batch in batched(rows, 500):
        model.objects.using(database).bulk_create(batch)


class Migration(migrations.Migration):
    dependencies = [
        ("searchapp", "0017_command_door"),
    ]

    operations = [
        migrations.AlterField(
            model_name="token",
            name="only_for",
            field=models.CharField(
                blank=True,
                choices=[("metrics", "Metrics"), ("alerts", "Alerts")],
                help_text="It can then do nothing else.",
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="Firing",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("alert", models.TextField()),
                ("name", models.TextField()),
                ("labels", models.TextField()),
                ("link", models.TextField()),
                ("started_at", models.DateTimeField(db_index=True)),
                ("ended_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["alert", "started_at"], name="firings_of_alert")],
            },
        ),
        migrations.RunPython(record_mentions, migrations.RunPython.noop),
    ]
