from dataclasses import replace

from searchapp.sources.index import trackers
from searchapp.sources.index.directory import IndexDirectory
from searchapp.sources.index.writer import update_index
from tests.support.files import Folder
from tests.support.process import wait_until


class IndexedFolder(Folder):
    """A folder with a data folder beside it, whose index this process can keep."""

    def __init__(self, root, data_folder=None):
        super().__init__(root)
        self.options["data_folder"] = data_folder or root.with_name(f"{root.name}-data")
        self.options["data_folder"].mkdir(exist_ok=True)

    @property
    def directory(self):
        return IndexDirectory(self.collection)

    @property
    def tracker(self):
        return trackers.tracker_of(self.collection)

    def start(self, *, build=True):
        if build:
            update_index(self.collection)
        trackers.keep([self.collection])
        return self

    def ready(self):
        return wait_until(lambda: trackers.snapshot_of(self.collection))

    def reading(self, build):
        wait_until(lambda: self.ready().reader.build == build)

    def settled(self, unsure=()):
        """Wait until the index itself speaks for every file but these."""
        wait_until(lambda: self.ready().unsure == set(unsure))
        return self

    @property
    def scanned(self):
        """The same folder, as a process without an index sees it."""
        twin = Folder(self.root)
        twin.options = self.options | {"exclude": (*self.collection.exclude, "# no tracker")}
        return twin


class AlwaysIndexedFolder(IndexedFolder):
    """Answers each search and list from an index that holds every file, and as a scan would."""

    def search(self, text, **options):
        return self._both_ways(lambda folder: Folder.search(folder, text, **options))

    def list(self, *globs, **options):
        return self._both_ways(lambda folder: Folder.list(folder, *globs, **options))

    def _both_ways(self, ask):
        with trackers.kept([]):
            self.options["data_folder"].mkdir(parents=True, exist_ok=True)
            answer = ask(self.start().settled())
        assert comparable(answer) == comparable(ask(self))
        return answer


def comparable(answer):
    return replace(answer, coverage=replace(answer.coverage, strategy=None, skipped=None))
