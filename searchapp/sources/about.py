"""What a reader should know about a Source before trusting it."""

from contextlib import suppress

from searchapp.catalog.entry import Entry
from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.collections.files.paths import open_inside
from searchapp.collections.git import codeowners, remotes
from searchapp.collections.git.repository import origin_of, repository_of
from searchapp.collections.git.revisions import committed_owners, last_changed
from searchapp.collections.git.running import GitError
from searchapp.runtime import limits
from searchapp.runtime.errors import OutOfTime
from searchapp.sources.entries import entries_of, linked_from
from searchapp.sources.read import open_source
from searchapp.sources.results import About
from searchapp.text.decoding import decode_file
from searchapp.text.matching import split_lines


def about_source(collection: Collection, source_path: str) -> About:
    with open_source(collection, source_path) as (path, _):
        about = stated_about(collection, path, entries_of([(collection, source_path)])[0])
    about.last_changed = last_changed(collection, path)
    about.linked_from = linked_from(collection, path)
    return about


def stated_about(collection: Collection, path: bytes, entry: Entry) -> About:
    """Give the part that takes neither history nor backlinks."""
    forge, edit_url = collection.forge, None
    if origin := origin_of(collection, path):
        forge = forge or remotes.forge_of(origin.url)
        edit_url = remotes.edit_url(origin.url, origin.branch, origin.path, forge)
    owner = entry.front_matter.owner or ", ".join(_code_owners(collection, path, forge))
    return About(edit_url=edit_url, owner=owner or None, review_by=entry.front_matter.review_by)


def _code_owners(collection: Collection, path: bytes, forge: str) -> list[str]:
    with suppress(GitError, OutOfTime):
        repository = repository_of(collection, path)
        if repository and (owners := committed_owners(repository, path, forge)) is not None:
            return owners
    for name, syntax in codeowners.files_of(forge).items():
        with suppress(OSError), open_inside(collection.root, name.encode()) as file:
            lines = split_lines(decode_file(file.read(limits.HISTORY_FILE_BYTES)))
            return codeowners.owners_of(paths.comparable(path), lines, syntax)
    return []
