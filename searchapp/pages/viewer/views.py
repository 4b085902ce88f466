"""The page of one Source, as its lines or rendered, and of a folder."""

from itertools import islice
from typing import Any
from urllib.parse import quote

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from searchapp.access.context import Context
from searchapp.citations.cited_by import cited_by
from searchapp.citations.targets import Targets
from searchapp.collections.collection import Collection
from searchapp.collections.documents.texts import described
from searchapp.collections.files import paths
from searchapp.collections.files.globs import escaped
from searchapp.collections.files.skips import OF_A_DOCUMENT, Skip
from searchapp.collections.files.source_files import NotASource, SourceFiles
from searchapp.collections.git.pull_guard import PullGuard
from searchapp.collections.git.repository import locate
from searchapp.collections.urls import viewer_url
from searchapp.formats.registry import PDF, is_named_like_a_document, may_be_document
from searchapp.markup import rendering
from searchapp.markup.html import is_html
from searchapp.markup.outline import Markup, markup_of
from searchapp.markup.rendering.addresses import resolve_addresses
from searchapp.operations.sources import list_collections
from searchapp.pages.auth.decorators import page
from searchapp.pages.auth.sign_in import ask_to_sign_in
from searchapp.pages.viewer import citing_notes, lines
from searchapp.pages.viewer.citing import cited, follow_link, verdict_on_link
from searchapp.pages.viewer.history import history_page
from searchapp.pages.viewer.links import addresses_from, media_type, picture, site_of
from searchapp.query.answers import Coverage
from searchapp.query.reading import Place
from searchapp.runtime import limits
from searchapp.runtime.errors import NotFound
from searchapp.sources.about import about_source
from searchapp.sources.listing import is_folder, list_folder
from searchapp.sources.read import first_lines, open_original, open_source, read_source
from searchapp.text.citation import Citation, digest_of

_WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_CAN_STILL_BE_OPENED = (*OF_A_DOCUMENT, Skip.NOT_EXTRACTED)


@page
def source(
    request: HttpRequest, ctx: Context, name: str, source_path: str = ""
) -> HttpResponseBase:
    collection = ctx.collection(name)
    if not source_path or source_path.endswith("/"):
        return _folder_page(request, ctx, collection, source_path)
    if is_folder(collection, source_path):
        return redirect(viewer_url(name, f"{source_path}/"))
    if request.GET.get("view") == "original":
        return _original(collection, source_path)
    if request.GET.get("view") == "picture":
        return picture(collection, source_path)
    if "cite" in request.GET:
        return cited(
            request,
            lambda first, last: read_source(collection, source_path, Place(start=first, end=last)),
            lambda: _lines_to_render(collection, source_path),
        )
    if "cited" in request.GET:
        path = paths.from_source_path(collection.root, source_path)
        return follow_link(request, ctx, viewer_url(name, "") + quote(path))
    return _source_page(request, ctx, collection, source_path)


def _folder_page(
    request: HttpRequest, ctx: Context, collection: Collection, folder: str
) -> HttpResponse:
    entries, more = list_folder(collection, folder, request.GET.get("after", ""))
    context = {
        "collection": collection.name,
        "listed": next(c for c in list_collections(ctx).results if c.name == collection.name),
        "folder": folder,
        "glob": f"./{escaped(folder)}",
        "crumbs": _crumbs(collection.name, folder),
        "entries": sorted(entries, key=lambda entry: (bool(entry.reason), not entry.is_folder)),
        "pictures": [e for e in entries if e.reason in (None, "binary") and media_type(e.name)],
        "after": entries[-1].source_path if more else None,
    }
    return render(request, "folder.html", context)


def _crumbs(collection: str, source_path: str) -> list[tuple[str, str | None]]:
    """Name each part of a path, and link all but the last."""
    names = [name for name in source_path.split("/") if name]
    urls = [viewer_url(collection, "".join(f"{n}/" for n in names[:i])) for i in range(len(names))]
    return list(zip([collection, *names], [*urls, None], strict=True))


def _source_page(
    request: HttpRequest, ctx: Context, collection: Collection, source_path: str
) -> HttpResponse:
    guard = PullGuard([collection])
    path = paths.from_source_path(collection.root, source_path)
    context: dict[str, Any] = {
        "source_path": source_path,
        "crumbs": _crumbs(collection.name, source_path),
        "can_render": bool(_kind_of(source_path)),
        "has_original": may_be_document(path),
        "followed": verdict_on_link(request, ctx),
    }
    try:
        if request.GET.get("view") != "history":
            context |= _text(request, ctx, collection, source_path)
            context["has_history"] = collection.use_history and locate(collection, path)
        elif ctx.caller.is_known:
            context |= {"has_history": True, **history_page(request, collection, source_path)}
            if old := context.get("old_lines"):
                context["rendered"] = rendered_source(collection, source_path, old)
        else:
            return ask_to_sign_in(request)
    except NotASource as refusal:
        if not (skip := refusal.skip):
            with Targets(ctx, ctx.deadline) as targets:
                if not (fate := targets.fate(Citation(collection.name, path, 1, 1, ""))):
                    raise
            if not fate.after:
                raise NotFound(f"{targets.describe(fate)} {fate.commit.masked().subject}") from None
            messages.info(request, targets.describe(fate))
            url = viewer_url(collection.name, paths.to_source_path(fate.path))
            return redirect(f"{url}?{request.GET.urlencode()}".removesuffix("?"))
        if not (skip in _CAN_STILL_BE_OPENED and is_named_like_a_document(path)):
            raise
        return render(request, "skipped.html", context | {"why": skip.detail}, status=404)
    guard.report(coverage := Coverage(None))
    return render(request, "source.html", context | {"problems": coverage.problems})


def _kind_of(source_path: str) -> rendering.Kind | None:
    if is_html(source_path):
        return "html"
    # A document's lines only borrow Markdown's marks, so its asterisks are not emphasis.
    is_document = may_be_document(source_path.encode())
    return "markdown" if markup_of(source_path) is Markup.MARKDOWN and not is_document else None


def _text(
    request: HttpRequest, ctx: Context, collection: Collection, source_path: str
) -> dict[str, Any]:
    place, about = lines.place_asked_for(request), about_source(collection, source_path)
    citing = cited_by(ctx, collection, source_path, lines.lines_of_the_page(place))
    context = {
        "citing": citing_notes.notes_context(citing, collection.name, source_path),
        "about": about,
        "has_more_links": len(about.linked_from or ()) == limits.LINKS,
    }
    # An HTML file may be a template or a mail, whose lines say more.
    kind = _kind_of(source_path)
    if kind and lines.wants_rendering(request, by_default=kind != "html"):
        text = _lines_to_render(collection, source_path)
        if rendered := rendered_source(collection, source_path, text):
            citing_notes.insert_notes(rendered.body, citing.notes)
            return context | {"rendered": rendered, "version": digest_of(text)}
        context["too_large_to_render"] = True
    with open_source(collection, source_path) as (path, reader):
        shown = lines.page_of_lines(reader, source_path, place)
    citing_notes.add_to_rows(shown["rows"], citing.notes)
    # Each page, slide or cell is named where it starts.
    layout, last = SourceFiles(collection).layout_of(path), None
    for row in shown["rows"]:
        location = layout.location_of(row.number)
        row.sheet_row = location.pop("row", None)
        if row.text and location != last:
            row.location, row.page, last = described(location), location.get("page"), location
    sheets = {at["sheet"]: line for line, at in reversed(layout.locations) if "sheet" in at}
    return context | shown | {"unread": layout.detail, "sheets": [*sheets.items()]}


def rendered_source(
    collection: Collection, source_path: str, text: list[str] | None = None
) -> rendering.Rendering | None:
    kind, site = _kind_of(source_path), site_of(collection, source_path)
    text = text or (_lines_to_render(collection, source_path) if kind else [])
    if rendered := kind and rendering.rendered(text, kind, source_path, site):
        resolve_addresses(rendered.body, addresses_from(collection, source_path))
    return rendered


def _lines_to_render(collection: Collection, source_path: str) -> list[str]:
    """Give all the lines, or just too many."""
    text = first_lines(collection, source_path, rendering.CHARACTERS)
    return list(islice(text, rendering.LINES + 1))


def _original(collection: Collection, source_path: str) -> FileResponse:
    file, kind = open_original(collection, source_path)
    name = "".join(filter(str.isprintable, source_path.rpartition("/")[2]))
    # A PDF opens in the browser's own viewer, where `#page=3` works. The usual policy blocks that.
    policy = {"Content-Security-Policy": "script-src 'none'; frame-ancestors 'none'"}
    media_type = _WORD if name.lower().endswith(".docx") else "application/octet-stream"
    media_type = "application/pdf" if kind is PDF else media_type
    return FileResponse(
        file, as_attachment=kind is not PDF, filename=name, content_type=media_type, headers=policy
    )
