from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from searchapp.management.base import HLDCommand
from searchapp.management.relayed import is_served
from searchapp.models import SourceCollection
from searchapp.services.access import OPERATOR
from searchapp.services.collections import add_collection, as_collection, collection_for
from searchapp.services.indexes import remove_unused_indexes


class Command(HLDCommand):
    help = "Add, list or remove Source Collections."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="make a folder searchable")
        add.add_argument("name", metavar="NAME", help="letters, digits, - and _; it never changes")
        add.add_argument("folder", metavar="FOLDER")
        actions.add_parser("list", help="show each collection's name and folder")
        remove = actions.add_parser("remove", help="stop searching a folder; its files stay")
        remove.add_argument("name", metavar="NAME")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "add":
            added = add_collection(options["name"], options["folder"])
            self.say(f"Added {added.name} for {added.root}")
            self._say_if_only_the_demo_runs()
        elif options["action"] == "remove":
            removed = collection_for(OPERATOR, options["name"])
            SourceCollection.objects.filter(name=removed.name).delete()
            remove_unused_indexes()
            self.say(f"Removed {removed.name}. The files in {removed.root} are untouched.")
        else:
            for stored in SourceCollection.objects.all():
                fault = as_collection(stored).root_fault()
                self.say(f"{stored.name}\t{stored.root}" + (f"\t{fault}" if fault else ""))

    def _say_if_only_the_demo_runs(self) -> None:
        if is_served(settings.HLD_DATA_DIR / "demo") and not is_served(settings.HLD_DATA_DIR):
            self.remark(
                "The demo that is running will not show it, since it has a data folder of its own. "
                f"Stop it, and run `hldsearch serve`, which uses {settings.HLD_DATA_DIR}."
            )
