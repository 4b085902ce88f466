"""The search engine under the index.

`interface.py` is all that the other tiers know of it, and `embedded/` puts Tantivy behind that.
An engine stores terms. Cutting text into terms is the job of `substrings.py` and of `ranking/`.
"""

from functools import lru_cache
from pathlib import Path

from searchapp.engine.embedded import Embedded
from searchapp.engine.interface import Engine


def indexes_folder(data_folder: Path) -> Path:
    return data_folder / "indexes"


@lru_cache(maxsize=4)
def engine_of(data_folder: Path, name: str, index_format: str) -> Engine:
    """Give the index of one layer. One of another format counts as missing."""
    return Embedded(indexes_folder(data_folder), name, index_format)
