"""Downloading the PDF or Word file behind a Source."""

from django.http import FileResponse

from searchapp.sources.collection import Collection
from searchapp.sources.read import open_original

_TYPES = {
    "pdf": "application/pdf",
    "word": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}


def original(collection: Collection, source_path: str) -> FileResponse:
    file, kind = open_original(collection, source_path)
    name = "".join(filter(str.isprintable, source_path.rpartition("/")[2]))
    # A PDF opens in the browser's own viewer, where `#page=3` works. The usual policy blocks that.
    policy = {"Content-Security-Policy": "script-src 'none'; frame-ancestors 'none'"}
    return FileResponse(
        file, as_attachment=kind != "pdf", filename=name, content_type=_TYPES[kind], headers=policy
    )
