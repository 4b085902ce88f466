from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("searchapp", "0016_more_synonyms"),
    ]

    operations = [
        migrations.AlterField(
            model_name="notechange",
            name="door",
            field=models.CharField(
                choices=[
                    ("admin", "The admin"),
                    ("site", "The site"),
                    ("api", "The API"),
                    ("mcp", "MCP"),
                    ("command", "The command"),
                    ("import", "An import"),
                    ("sync", "A sync"),
                ],
                max_length=8,
                verbose_name="through",
            ),
        ),
    ]
