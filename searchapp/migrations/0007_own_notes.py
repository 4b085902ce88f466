import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("searchapp", "0006_follow_symlinks"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="fleetnote",
            options={"permissions": [("write_own_notes", "Can add notes and change their own")]},
        ),
        migrations.AddField(
            model_name="token",
            name="own_notes",
            field=models.BooleanField(
                default=False,
                help_text="Lets it add notes, and change or delete those of its user.",
            ),
        ),
        migrations.AlterField(
            model_name="notechange",
            name="door",
            field=models.CharField(
                choices=[
                    ("admin", "The admin"),
                    ("site", "The site"),
                    ("api", "The API"),
                    ("mcp", "MCP"),
                    ("import", "An import"),
                    ("sync", "A sync"),
                ],
                max_length=8,
                verbose_name="through",
            ),
        ),
        migrations.AlterField(
            model_name="token",
            name="can_write",
            field=models.BooleanField(
                default=False, help_text="Lets it add notes, and change or delete everyone's."
            ),
        ),
        migrations.CreateModel(
            name="Ownership",
            fields=[
                ("note_row", models.BigIntegerField(primary_key=True, serialize=False)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
