"""The one rule for what is a Source, shared by list, search and read."""

import errno
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from searchapp.core.errors import NotFound
from searchapp.formats.registry import kind_of
from searchapp.sources.collection import Collection
from searchapp.sources.documents.queue import queue
from searchapp.sources.documents.texts import Texts
from searchapp.sources.files import paths
from searchapp.sources.files.gitignore import IgnoreList, ignore_list
from searchapp.sources.files.lines import LineReader
from searchapp.sources.files.opening import NotRegular, open_inside
from searchapp.sources.files.skips import HEAD_BYTES, Skip, why_not_text

GONE = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)
_PATTERN_CHARACTERS = 4096


class NotASource(NotFound):
    """`skip` is None when nothing stands at the path."""

    def __init__(self, path: bytes, skip: Skip | None) -> None:
        name = paths.to_source_path(path)
        super().__init__(
            f"{name} is not a Source. {skip.detail}" if skip else f"There is no Source {name}."
        )
        self.skip = skip


@dataclass(frozen=True)
class Entry:
    """A file, or a folder that is not entered. `skip` does not yet speak of a file's content."""

    path: bytes
    is_folder: bool
    skip: Skip | None


@dataclass(frozen=True)
class _Folder:
    names: tuple[str, ...]
    skip: Skip | None
    # Each with the depth of the folder that holds it, deepest first.
    gitignores: tuple[tuple[int, IgnoreList], ...]


class SourceRule:
    """Remembers the folders it has judged, so it must not outlive a change to an ignore file."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.exclude = ignore_list(collection.exclude)
        self._data_folder = collection.data_folder_path()
        self._texts = Texts(collection)
        self._folders: dict[bytes, _Folder] = {}

    def skip_by_path(self, path: bytes, *, is_folder: bool = False) -> Skip | None:
        parent_path, _, name = path.rpartition(b"/")
        parent = self._folder(parent_path)
        if parent.skip:
            return parent.skip
        if path == self._data_folder:
            return Skip.DATA_FOLDER
        if name.startswith(b".") and not self.collection.include_hidden:
            return Skip.HIDDEN
        names = (*parent.names, paths.comparable(name))
        if self.exclude.verdict(names, is_folder=is_folder):
            return Skip.EXCLUDED
        for depth, gitignore in parent.gitignores:
            ignored = gitignore.verdict(names[depth:], is_folder=is_folder)
            if ignored is not None:
                return Skip.GITIGNORED if ignored else None
        return None

    def open(self, path: bytes, patience: float = 0) -> BinaryIO:
        """Open a Source, or raise NotASource. For a document, that is its extracted text.

        `patience` is how many seconds to wait for one that is not extracted yet.
        """
        try:
            found = self._text(path, patience)
            return found.open("rb") if isinstance(found, Path) else found
        except FileNotFoundError:
            raise NotASource(path, Skip.NOT_EXTRACTED) from None

    def extracted_text(self, path: bytes) -> Path | None:
        """Give None for a Source that is text by itself, or raise NotASource."""
        found = self._text(path, 0)
        if isinstance(found, Path):
            return found
        found.close()
        return None

    def text_in(self, file: BinaryIO, path: bytes) -> Path | Skip | None:
        """Judge an open file: a document's text, a reason to skip it, or None for plain text."""
        head = os.pread(file.fileno(), HEAD_BYTES, 0)
        if not kind_of(path, head):
            return why_not_text(path, head)
        found = self._texts.of(file)
        if found is Skip.NOT_EXTRACTED:
            queue.ask(self.collection, path)
        return found

    def _text(self, path: bytes, patience: float) -> BinaryIO | Path:
        if skip := self.skip_by_path(path):
            raise NotASource(path, skip)
        file = None
        try:
            file = open_inside(self.collection.root, path)
            found = self.text_in(file, path)
            if found is None:
                return file
            if found is Skip.NOT_EXTRACTED and patience:
                queue.ask(self.collection, path, patience)
                found = self.text_in(file, path)
        except NotRegular as error:
            found = error.skip
        except OSError as error:
            found = None if error.errno in GONE else Skip.UNREADABLE
        if file:
            file.close()
        if isinstance(found, Path):
            return found
        raise NotASource(path, found)

    def why_skipped(self, path: bytes) -> Skip | None:
        """Give None for a Source, and where nothing stands."""
        if skip := self.skip_by_path(path):
            return skip if os.path.lexists(self.collection.full_path(path)) else None
        try:
            self.open(path).close()
        except NotASource as refusal:
            return refusal.skip
        return None

    def walk(self, enter: Callable[[bytes], bool], start: bytes = b"") -> Iterator[Entry]:
        """Give every entry under a folder in path order, going only where `enter` agrees."""
        pending = [Entry(start, True, None)]
        while pending:
            entry = pending.pop()
            if entry.skip or not entry.is_folder:
                yield entry
                continue
            try:
                inside = self.entries_in(entry.path)
            except OSError as error:
                if error.errno not in GONE:
                    yield Entry(entry.path, True, Skip.UNREADABLE)
            else:
                pending += [e for e in reversed(inside) if not e.is_folder or enter(e.path)]

    def entries_in(self, folder: bytes) -> list[Entry]:
        entries = []
        with os.scandir(self.collection.full_path(folder)) as found:
            for item in sorted(found, key=lambda item: item.name):
                path = folder + b"/" + item.name if folder else item.name
                is_folder = item.is_dir(follow_symlinks=False)
                skip = self.skip_by_path(path, is_folder=is_folder)
                if not (skip or is_folder or item.is_file(follow_symlinks=False)):
                    skip = Skip.SYMLINK if item.is_symlink() else Skip.SPECIAL
                entries.append(Entry(path, is_folder, skip))
        return entries

    def _folder(self, path: bytes) -> _Folder:
        unjudged = [path]
        while unjudged[-1] not in self._folders and unjudged[-1]:
            unjudged.append(unjudged[-1].rpartition(b"/")[0])
        for folder in reversed(unjudged):
            if folder not in self._folders:
                self._folders[folder] = self._judge_folder(folder)
        return self._folders[path]

    def _judge_folder(self, path: bytes) -> _Folder:
        if not path:
            return _Folder((), None, self._gitignore(b".gitignore", 0))
        parent_path, _, name = path.rpartition(b"/")
        parent = self._folders[parent_path]
        if skip := self.skip_by_path(path, is_folder=True):
            return _Folder((), skip, ())
        names = (*parent.names, paths.comparable(name))
        own = self._gitignore(path + b"/.gitignore", len(names))
        return _Folder(names, None, own + parent.gitignores)

    def _gitignore(self, path: bytes, depth: int) -> tuple[tuple[int, IgnoreList], ...]:
        if not self.collection.use_gitignore or not os.access(
            self.collection.full_path(path), os.F_OK
        ):
            return ()
        lines = []
        try:
            with open_inside(self.collection.root, path) as file:
                reader = LineReader(file)
                while not reader.at_end():
                    lines.append(reader.take(_PATTERN_CHARACTERS)[0])
        except OSError:
            # Like git, pass over an ignore file that is a symlink or cannot be read.
            return ()
        return ((depth, ignore_list(tuple(lines))),)
