from django.apps import AppConfig
from django.db.backends.signals import connection_created


class SearchAppConfig(AppConfig):
    name = "searchapp"
    verbose_name = "HLD Search"

    def ready(self) -> None:
        from searchapp.notes.matching import add_sqlite_functions  # Needs the models.

        connection_created.connect(add_sqlite_functions)
