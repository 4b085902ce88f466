"""Source Collections in the database: using those that a caller may see, and adding them."""

import os
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.text import slugify

from searchapp.core.answers import Answer, Coverage, Record
from searchapp.core.errors import InvalidInput, NotFound
from searchapp.core.reading import Place
from searchapp.core.text import split_lines
from searchapp.models import SourceCollection
from searchapp.query.query import Paging, Values, paging_of, require_text
from searchapp.services.access import Caller
from searchapp.services.nesting import restricted_inside
from searchapp.sources.collection import Collection
from searchapp.sources.files.globs import Globs
from searchapp.sources.listing import list_files
from searchapp.sources.read import is_source, read_source
from searchapp.sources.results import ListedFile, Reading
from searchapp.sources.slots import slots

# Here, since the Sources layer does not read Django's settings.
slots.resize(settings.HLD_CONCURRENT_SEARCHES)


@dataclass(frozen=True)
class ListedCollection(Record):
    """The root is left out: where a folder lives is no business of those who search it."""

    name: str
    description: str
    available: bool


def list_collections(caller: Caller) -> Answer[ListedCollection]:
    visible = caller.collections()
    listed = [
        ListedCollection(stored.name, stored.description, not collection.root_fault())
        for stored, collection in zip(visible, as_collections(visible), strict=True)
    ]
    return Answer(listed, Coverage(None), count=len(listed))


def as_collection(stored: SourceCollection) -> Collection:
    return as_collections([stored])[0]


def as_collections(
    stored: Sequence[SourceCollection], but: Container[SourceCollection] = ()
) -> list[Collection]:
    """Each comes without the restricted collections inside it, `but` for those named."""
    withheld: dict[str, frozenset[bytes]] = defaultdict(frozenset)
    for nested in restricted_inside(stored):
        if nested.is_withheld and nested.inner not in but:
            withheld[nested.outer.name] |= {nested.folder}
    shared = settings.HLD_DATA_DIR, settings.HLD_INDEX
    return [
        _collection(
            c.name, c.root, c.exclude, c.include_hidden, c.use_gitignore, *shared, withheld[c.name]
        )
        for c in stored
    ]


@lru_cache(maxsize=2_000)
def _collection(name: str, root: str, exclude: str, *options: Any) -> Collection:
    """Remembered, since every search asks for every collection."""
    return Collection(name, Path(root), tuple(split_lines(exclude)), *options)


def collections_for(caller: Caller, names: Sequence[str] = ()) -> list[Collection]:
    """Give the named collections, or all that the caller may see."""
    return named_among(as_collections(caller.collections()), names)


def named_among(collections: Iterable[Collection], names: Sequence[str]) -> list[Collection]:
    visible = {collection.name: collection for collection in collections}
    for name in names:
        if name not in visible:
            known = ", ".join(visible) or "none"
            raise InvalidInput(
                "collection", f"There is no collection {name!r}. There are: {known}."
            )
    return [visible[name] for name in dict.fromkeys(names or visible)]


def collection_for(caller: Caller, name: str) -> Collection:
    """For reading. Its searches are the same for all, but a Citation works for all who may."""
    visible = caller.collections()
    try:
        return named_among(as_collections(visible, but=set(visible)), [name])[0]
    except InvalidInput as error:
        raise NotFound(str(error)) from None


def files_for(
    caller: Caller, values: Values, max_bytes: int = Paging.max_bytes
) -> Answer[ListedFile]:
    globs, paging = Globs(values["glob"]), replace(paging_of(values), max_bytes=max_bytes)
    collections = collections_for(caller, values["collection"])
    return list_files(collections, globs, paging, skipped=values["skipped"])


def read_for(caller: Caller, collection: str, path: str, **where: Any) -> Reading:
    place = Place(**where)
    return read_source(collection_for(caller, collection), path, place)


def source_named(caller: Caller, source_path: str) -> tuple[str, str]:
    """Find the one collection that holds a path, which may start with the collection's name."""
    collections = collections_for(caller)
    start, _, rest = source_path.partition("/")
    plain = [(collection, source_path) for collection in collections]
    prefixed = [(collection, rest) for collection in collections if collection.name == start]
    found = [(c.name, path) for c, path in plain if is_source(c, path)]
    found = found or [(c.name, path) for c, path in prefixed if is_source(c, path)]
    if len(found) > 1:
        names = ", ".join(name for name, _ in found)
        raise InvalidInput("collection", f"Several collections hold this path. Name one: {names}.")
    if not found and len(collections) != 1:
        raise NotFound(f"No collection has a Source {source_path}.")
    # With one collection, reading the path says why it is not a Source.
    return found[0] if found else (collections[0].name, source_path)


def checked_root(folder: str) -> str:
    """Give the root to store. Symlinks are kept, so a `current` link can be flipped later."""
    require_text("root", folder)
    root = os.path.expanduser(folder)
    if not os.path.isabs(root):
        raise InvalidInput("root", f"{folder} is not an absolute path.")
    if fault := Collection("", Path(root), data_folder=settings.HLD_DATA_DIR).root_fault():
        raise InvalidInput("root", f"{root} {fault}.")
    return os.path.normpath(root)


def add_collection(name: str, folder: str) -> SourceCollection:
    collection = SourceCollection(name=name, root=_checked_from_here(folder))
    if taken := SourceCollection.objects.filter(name=name).first():
        raise InvalidInput("name", f"There is already a collection {name!r}, for {taken.root}.")
    try:
        collection.full_clean()
    except ValidationError as error:
        raise InvalidInput("name", f"{name!r} cannot be a name. {error.messages[0]}") from None
    collection.save()
    return collection


def register_folder(folder: str) -> SourceCollection:
    """Find the collection of a folder, or else add one named after it."""
    root = _checked_from_here(folder)
    for stored in SourceCollection.objects.all():
        if os.path.realpath(stored.root) == os.path.realpath(root):
            return stored
    name = slugify(os.path.basename(root).replace(".", "-"))[:64]
    advice = f"Choose a name with `hldsearch collection add NAME {root}`."
    if not name:
        raise InvalidInput("name", f"No name can be made from {root}. {advice}")
    try:
        return add_collection(name, root)
    except InvalidInput as error:
        raise InvalidInput("name", f"{error} {advice}") from None


def _checked_from_here(folder: str) -> str:
    if not folder:
        raise InvalidInput("root", "The folder's path is empty.")
    return checked_root(os.path.abspath(os.path.expanduser(folder)))
