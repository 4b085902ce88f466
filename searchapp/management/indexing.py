"""Extracting documents and writing indexes from a command, with progress."""

from collections.abc import Iterable

from searchapp.management.base import HLDCommand
from searchapp.sources.collection import Collection
from searchapp.sources.documents.extracting import ExtractionFailed
from searchapp.sources.documents.upkeep import extract_all
from searchapp.sources.index.directory import IndexDirectory
from searchapp.sources.index.writer import IndexNotWritten, update_index


def update_with_progress(command: HLDCommand, collection: Collection, *, rebuild: bool) -> int:
    """Give the number of files that were read."""
    name, directory = collection.name, IndexDirectory(collection)
    read = 0

    def progress(done: int, total: int) -> None:
        nonlocal read
        read = done
        command.progress(f"Indexing {name}: {done:,} of {total:,} files")

    if directory.is_being_written():
        command.remark(f"Waiting for another process, which is indexing {name}.")
    try:
        update_index(
            collection, replace=directory.newest_build() if rebuild else None, progress=progress
        )
    finally:
        command.end_progress()
    return read


def extract_with_progress(command: HLDCommand, collections: Iterable[Collection]) -> int:
    """Give how many were extracted. Where that fails, answers name the documents left over."""
    extracted = 0
    for collection in collections:

        def progress(done: int, total: int, name: str = collection.name) -> None:
            command.progress(f"Extracting {name}: {done:,} of {total:,} documents")

        try:
            extracted += 0 if collection.root_fault() else extract_all(collection, progress)
        except ExtractionFailed as error:
            command.remark(f"The documents of {collection.name} could not be extracted: {error}")
        command.end_progress()
    return extracted


def index_for_ranking(command: HLDCommand, collections: Iterable[Collection]) -> None:
    """Where that fails, the answer's coverage says what it lacks."""
    for collection in collections:
        if not collection.root_fault():
            if not IndexDirectory(collection).newest_build():
                command.remark(f"Building the index of {collection.name}, which ranking needs.")
            try:
                update_with_progress(command, collection, rebuild=False)
            except IndexNotWritten as error:
                command.remark(str(error))
