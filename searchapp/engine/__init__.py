"""The search engine under the index.

`interface.py` is all that the other tiers know of it. `embedded/` puts Tantivy behind that, and
`opensearch/` a cluster. An engine stores terms. Cutting text into terms is the job of
`substrings.py` and of `ranking/`.
"""

import os
from functools import lru_cache
from pathlib import Path

from searchapp.engine.embedded import Embedded
from searchapp.engine.interface import Engine

# The environment chooses the engine, since a child process that writes the index has no settings.
# This holds the prefix of the indexes where none is set.
INSTALLATION = "HLDSEARCH_INSTALLATION"


def indexes_folder(data_folder: Path) -> Path:
    return data_folder / "indexes"


def is_on_a_cluster() -> bool:
    return bool(os.environ.get("HLD_OPENSEARCH_URL", "").strip())


@lru_cache(maxsize=4)
def engine_of(data_folder: Path, name: str, index_format: str) -> Engine:
    """Give the index of one layer. One of another format counts as missing."""
    if not is_on_a_cluster():
        return Embedded(indexes_folder(data_folder), name, index_format)
    from searchapp.engine.opensearch import OpenSearchEngine  # Its client is an extra.

    prefix = os.environ.get("HLD_OPENSEARCH_PREFIX", "").strip() or os.environ[INSTALLATION]
    return OpenSearchEngine(prefix, name, index_format)


# Two processes cannot share a connection.
os.register_at_fork(after_in_child=engine_of.cache_clear)
