"""The rows of Source Collections, as the collections that the Sources layer takes."""

from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.conf import settings

from searchapp.access.callers import Caller, collections_with_access
from searchapp.access.nesting import Nesting
from searchapp.collections.collection import Collection
from searchapp.collections.pulls import clone_of
from searchapp.models import SourceCollection
from searchapp.runtime.errors import InvalidInput
from searchapp.sources.slots import slots
from searchapp.text.matching import split_lines

# Here, since the Sources layer does not read Django's settings.
slots.resize(settings.HLD_CONCURRENT_SEARCHES)


def why_all_is_withheld(stored: SourceCollection) -> str | None:
    if b"" not in as_collection(stored).withheld:
        return None
    return (
        f"The collection {stored.name} has no Sources, since its files belong to a restricted one. "
        "`hldsearch check` says which."
    )


def as_collection(stored: SourceCollection) -> Collection:
    return as_collections(Nesting([stored]))[0]


def as_collections(nesting: Nesting, allowed: Container[SourceCollection] = ()) -> list[Collection]:
    """Each comes without the restricted collections inside it, apart from the `allowed`."""
    return [_collection_of(row, *nesting.withheld(row, allowed)) for row in nesting.outers]


def _collection_of(
    stored: SourceCollection, folders: Hashable, repositories: Hashable
) -> Collection:
    clone = clone_of(stored) if stored.url else None
    plain = _collection(
        name=stored.name,
        root=stored.root,
        exclude=stored.exclude,
        include_hidden=stored.include_hidden,
        # Every file of a clone is tracked, whatever .gitignore says.
        use_gitignore=stored.use_gitignore and not clone,
        data_folder=settings.HLD_DATA_DIR,
        use_index=settings.HLD_INDEX,
        withheld=folders,
        withheld_repositories=repositories,
        use_history=stored.use_history,
        forge=stored.forge,
        site_url=stored.site_url,
        follow_symlinks=stored.follow_symlinks,
        skip_secrets=stored.skip_secrets,
    )
    if not clone:
        return plain
    state = clone.state()
    return replace(
        plain, root=clone.files, clone=clone, submodules=state.submodules, too_long=state.too_long
    )


@lru_cache(maxsize=2_000)
def _collection(name: str, root: str, exclude: str, **options: Any) -> Collection:
    """Remembered, since every search asks for every collection."""
    return Collection(name, Path(root), tuple(split_lines(exclude)), **options)


def collections_for(caller: Caller, names: Sequence[str] = ()) -> list[Collection]:
    """For commands and jobs. A request has its collections in its Context."""
    every = collections_with_access(caller.user_id)
    visible = [stored for stored in every if caller.may_see(stored)]
    return named_among(as_collections(Nesting(visible, every)), names)


def named_among(collections: Iterable[Collection], names: Sequence[str]) -> list[Collection]:
    visible = {collection.name: collection for collection in collections}
    for name in names:
        if name not in visible:
            known = ", ".join(visible) or "none"
            raise InvalidInput(
                "collection", f"There is no collection {name!r}. There are: {known}."
            )
    return [visible[name] for name in dict.fromkeys(names or visible)]
