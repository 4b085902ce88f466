"""Lists of files and of notes: for a box that holds only filters, and for what is not searched."""

from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from searchapp.notes.filters import filter_notes
from searchapp.notes.listing import list_notes
from searchapp.pages.auth import page
from searchapp.pages.form import Form
from searchapp.query.parameters import FilesParameters, NoteListParameters, paging_of
from searchapp.services.access import Caller
from searchapp.services.collections import files_for
from searchapp.services.payloads import Asked

_LISTED = "100"


@page
def files(request: HttpRequest, caller: Caller) -> HttpResponse:
    answer = _files(caller, request.GET)
    asked = Asked(request.path, dict(request.GET.lists()))
    next_url = asked.again(cursor=answer.cursor) if answer.cursor else None
    skipped = FilesParameters.parse(_only(request.GET, "skipped"))["skipped"]
    context = {"answer": answer, "next_url": next_url, "skipped": skipped}
    return render(request, "files.html", context)


def filtered_lists(form: Form, caller: Caller) -> dict[str, Any]:
    parameters = form.parameters(form.layers)
    lists = {}
    for layer, lister in (("sources", _files), ("notes", _notes)):
        if layer in form.layers:
            answer = lister(caller, parameters)
            next_url = form.url(cursor=answer.cursor, more=layer) if answer.cursor else None
            lists[f"listed_{layer}"] = {"answer": answer, "next_url": next_url}
    return lists


def _files(caller: Caller, parameters: QueryDict) -> Any:
    asked = _only(parameters, "collection", "glob", "cursor", "skipped")
    return files_for(caller, FilesParameters.parse(asked))


def _notes(caller: Caller, parameters: QueryDict) -> Any:
    asked = _only(parameters, "tag", "status", "cursor")
    asked["ordering"] = "-id"
    values = NoteListParameters.parse(asked)
    notes = filter_notes(caller.notes(), status=values["status"], tag=values["tag"])
    return list_notes(notes, values["ordering"], paging_of(values))


def _only(parameters: QueryDict, *names: str) -> QueryDict:
    kept = QueryDict(f"limit={_LISTED}", mutable=True)
    for name in parameters.keys() & names:
        kept.setlist(name, parameters.getlist(name))
    return kept
