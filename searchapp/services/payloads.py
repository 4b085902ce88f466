"""Answers as JSON, the same from the API and from a command's `--json`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.conf import settings

from searchapp.core.answers import JSON, Answer
from searchapp.notes.read import NoteReading
from searchapp.services.verification.verdicts import Verdict
from searchapp.sources.results import Reading


@dataclass(frozen=True)
class Asked:
    """The request that an answer belongs to, from which its `next` is made."""

    path: str
    parameters: Mapping[str, Any]
    origin: str = ""

    def again(self, **changes: Any) -> str:
        parameters = {**self.parameters, **changes}
        kept = {name: value for name, value in parameters.items() if value is not None}
        return f"{settings.HLD_PUBLIC_URL or self.origin}{self.path}?{urlencode(kept, doseq=True)}"


def with_public_url(result: JSON) -> JSON:
    for name in ("url", "original_url"):
        if result.get(name, "").startswith("/"):
            result[name] = settings.HLD_PUBLIC_URL + result[name]
    return result


def answer_json(answer: Answer[Any], asked: Asked, **changes: Any) -> JSON:
    return {
        "results": [with_public_url(result.as_json()) for result in answer.results],
        "next": asked.again(cursor=answer.cursor, **changes) if answer.cursor else None,
        "cursor": answer.cursor,
        "count": answer.count,
        "coverage": answer.coverage.as_json(),
    }


def search_json(query: str, answers: Mapping[str, Answer[Any]], asked: Asked) -> JSON:
    layers = {layer: answer_json(answer, asked, layers=layer) for layer, answer in answers.items()}
    return {"query": query, **layers}


def reading_json(reading: Reading, asked: Asked) -> JSON:
    place = dict.fromkeys(("line", "context", "start", "end", "column", "unit"))
    return _read(reading, asked.again(**place | reading.go_on) if reading.go_on else None)


def note_reading_json(reading: NoteReading) -> JSON:
    whole = f"{settings.HLD_PUBLIC_URL}/api/notes/{reading.note.key}/"
    return _read(reading, whole if reading.go_on else None)


def verdicts_json(answer: Answer[Verdict]) -> JSON:
    results = [verdict.as_json() | {"current": _current(verdict)} for verdict in answer.results]
    return {"results": results, "coverage": answer.coverage.as_json()}


def _current(verdict: Verdict) -> JSON | None:
    current = verdict.current
    if isinstance(current, Reading):
        source = {"collection": current.collection, "path": current.source_path}
        return reading_json(current, Asked("/api/sources/read/", source))
    return note_reading_json(current) if current else None


def _read(reading: Reading | NoteReading, following: str | None) -> JSON:
    go_on = {"go_on": reading.go_on} if reading.go_on else {}
    return with_public_url(reading.as_json()) | {"next": following} | go_on
