"""The names and fields of the indexes, and how a document is spelt in them."""

import base64
import hashlib
import secrets
import time
import zlib

from searchapp.engine.interface import Document, Field, key_of
from searchapp.engine.memory import tie_of
from searchapp.engine.opensearch.cluster import JSON

# Of the fields here, and of a commit.
_LAYOUT = 1
_IMPACT = "^"
# A tokenizer cuts what is longer than 255 UTF-16 units.
_LONGEST_WORD = 100

_TERMS = {"type": "text", "analyzer": "whitespace", "norms": False}
# Shards and replicas are left to the cluster's defaults and templates.
INDEX: JSON = {
    "settings": {
        # Each commit refreshes.
        "refresh_interval": -1,
        "analysis": {
            "filter": {"impact": {"type": "delimited_term_freq", "delimiter": _IMPACT}},
            "analyzer": {"impacts": {"tokenizer": "whitespace", "filter": ["impact"]}},
        },
        # A word's impact is indexed as its frequency. No statistic of a shard enters a score.
        "similarity": {
            "points": {"type": "scripted", "script": {"source": "query.boost * doc.freq"}}
        },
    },
    "mappings": {
        "dynamic": "strict",
        "_source": {"enabled": False},
        "properties": {
            "grams": _TERMS | {"index_options": "docs"},
            "words": _TERMS
            | {"analyzer": "impacts", "index_options": "freqs", "similarity": "points"},
            **{field: {"type": "keyword"} for field in ("spellings", "labels", "place")},
            **{field: {"type": "long"} for field in ("version", "generation")},
            **{field: {"type": "long", "index": False} for field in ("tie", "length")},
            "stored": {"type": "binary", "store": True},
        },
    },
}


class Names:
    """Each collection has an alias, `PREFIX.LAYER-FORMAT.NAME`, for one index `PREFIX_...`."""

    def __init__(self, prefix: str, layer: str, index_format: str) -> None:
        kind = f"{layer}-{_short(f'{index_format} {_LAYOUT}')}"
        self.aliases, self.indexes = f"{prefix}.{kind}.*", f"{prefix}_{kind}_*"

    def alias_of(self, collection: str) -> str:
        return self.aliases.replace("*", _lowercase(collection))

    def new_index(self, collection: str) -> str:
        when = time.strftime("%Y%m%d%H%M%S", time.gmtime())
        return self.indexes.replace("*", f"{_lowercase(collection)}_{when}{secrets.token_hex(2)}")


def write_alias(index: str) -> str:
    """A write to a deleted index would make one without our fields. One to its alias fails."""
    return f"{index}_write"


def _lowercase(name: str) -> str:
    return f"{name.lower()}-{_short(name)}"


def _short(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


def term_of(field: Field, term: str) -> str:
    is_odd = field == "words" and (len(term) > _LONGEST_WORD or _IMPACT in term)
    return hashlib.sha256(term.encode(errors="replace")).hexdigest() if is_odd else term


def fields_of(document: Document, generation: int) -> JSON:
    impacts = document.impacts.items()
    return {
        "grams": document.grams,
        "words": " ".join([f"{term_of('words', word)}{_IMPACT}{n}" for word, n in impacts]),
        "spellings": document.spellings.split(),
        "labels": document.labels.split(),
        "place": key_of(document.place).hex(),
        "version": document.version,
        "generation": generation,
        "tie": tie_of(document.place),
        "length": document.length,
    } | stored_field(key_of(document.place), document.stored)


def stored_field(head: bytes, rest: bytes) -> JSON:
    return {"stored": base64.b64encode(len(head).to_bytes(4) + head + rest).decode()}


def stored_in(hit: JSON) -> tuple[bytes, bytes]:
    data = base64.b64decode(hit["fields"]["stored"][0])
    end = 4 + int.from_bytes(data[:4])
    return data[4:end], data[end:]
