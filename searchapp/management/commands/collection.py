from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from searchapp.access.callers import OPERATOR
from searchapp.access.collections import as_collection, why_all_is_withheld
from searchapp.access.context import Context
from searchapp.collections import pulls
from searchapp.management.base import HLDCommand, fail
from searchapp.management.checks import NO_SOURCE_HINT
from searchapp.management.relay_server import is_served
from searchapp.models import SourceCollection
from searchapp.operations.indexes import remove_unused_indexes
from searchapp.operations.registering import add_collection
from searchapp.sources.listing import has_no_source

_OPTIONS = {
    "branch": ("B", "a branch or a tag, instead of the default branch"),
    "folder": ("SUB", "only this folder of the repository"),
    "credential_variable": ("NAME", "the environment variable with USER:PASSWORD or a token"),
    "ssh_key": ("FILE", "the private key for an ssh URL"),
    "forge": ("KIND", "github, gitlab or gitea, where the host's name does not tell"),
    "site_url": ("URL", "where its pages are published, so that alerts' links to them lead here"),
}


class Command(HLDCommand):
    help = "Add, list, pull or remove Source Collections."
    examples = ("hldsearch collection add ops git@github.com:acme/ops.git --folder runbooks",)

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="make a folder or a git repository searchable")
        add.add_argument("name", metavar="NAME", help="letters, digits, - and _; it never changes")
        add.add_argument("place", metavar="FOLDER|URL")
        for name, (metavar, text) in _OPTIONS.items():
            add.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, default="", help=text)
        add.add_argument(
            "--follow-symlinks", action="store_true", help="those that stay inside the root"
        )
        add.add_argument(
            "--group", action="append", default=[], help="restrict it to this group; repeatable"
        )
        actions.add_parser("list", help="show each collection's name, and its folder or URL")
        pull = actions.add_parser("pull", help="bring this host's clones up to date")
        pull.add_argument("name", metavar="NAME", nargs="?", help="only this one")
        remove = actions.add_parser("remove", help="stop searching it; your files stay")
        remove.add_argument("name", metavar="NAME")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "add":
            added = add_collection(
                options["name"],
                options["place"],
                follow_symlinks=options["follow_symlinks"],
                groups=options["group"],
                **{name: options[name] for name in _OPTIONS},
            )
            self.say(f"Added {added.name} for {added.origin}")
            for group in added.groups.filter(user=None):
                self.remark(f"The group {group.name} has no members yet.")
            if has_no_source(as_collection(added)):
                self.remark(why_all_is_withheld(added) or f"It has no Source. {NO_SOURCE_HINT}")
            self._say_if_only_the_demo_runs()
        elif options["action"] == "pull":
            self._pull(options["name"])
        elif options["action"] == "remove":
            removed = _named(options["name"])
            removed.delete()
            remove_unused_indexes()
            pulls.remove_unused_clones()
            self.say(f"Removed {removed.name}. The files in {removed.origin} are untouched.")
        else:
            for stored in SourceCollection.objects.all():
                collection = as_collection(stored)
                error = collection.clone and collection.clone.state().error
                fault = collection.root_fault() or (error and f"could not be pulled: {error}")
                self.say(f"{stored.name}\t{stored.origin}" + (f"\t{fault}" if fault else ""))

    def _pull(self, name: str | None) -> None:
        wanted = [_named(name)] if name else list(SourceCollection.objects.exclude(url=""))
        if not wanted:
            self.remark("No collection has a URL, so there is nothing to pull.")
        failures = []
        for stored in wanted:
            before, state = pulls.clone_of(stored).state(), pulls.pull_now(stored)
            if state.error:
                failures.append(f"{stored.name} could not be pulled: {state.error}")
            else:
                news = "still" if state.revision == before.revision else "now"
                self.say(f"{stored.name}: {news} at {state.revision[:12]}")
        if failures:
            raise fail(" ".join(failures))

    def _say_if_only_the_demo_runs(self) -> None:
        if is_served(settings.HLD_DATA_DIR / "demo") and not is_served(settings.HLD_DATA_DIR):
            self.remark(
                "The demo that is running will not show it, since it has a data folder of its own. "
                f"Stop it, and run `hldsearch serve`, which uses {settings.HLD_DATA_DIR}."
            )


def _named(name: str) -> SourceCollection:
    return SourceCollection.objects.get(name=Context(OPERATOR).collection(name).name)
