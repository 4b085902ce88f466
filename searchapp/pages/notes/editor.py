"""Writing, deleting and restoring a note on the site."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from searchapp.access.context import Context
from searchapp.citations.verdicts import verify
from searchapp.models import Door, FleetNote, NoteChange, Ownership
from searchapp.models.note import TEXT_FIELDS
from searchapp.notes import records, store
from searchapp.notes.undo import apply_undo
from searchapp.operations.editing import drafts
from searchapp.operations.editing.form import NoteForm, audience_of
from searchapp.pages.auth.decorators import form_page, number_sent, page
from searchapp.pages.auth.sign_in import ask_to_sign_in
from searchapp.pages.errors import error_page
from searchapp.pages.notes.text import rendered_note
from searchapp.pages.viewer.citing import quote_of
from searchapp.runtime.errors import NotFound
from searchapp.text.claims import Claim
from searchapp.text.credentials import mask_credentials
from searchapp.text.matching import split_lines

_PERMISSION_HINT = "Ask an administrator for the permission “Can add notes and change their own”."
_MAX_LISTED = 200


@drafts.keeping_drafts
@form_page
def editor(request: HttpRequest, ctx: Context, key: str | None = None) -> HttpResponse:
    """Where a POST ends in anything but the form or a save, `keeping_drafts` keeps its text."""
    if not ctx.caller.is_known:
        return ask_to_sign_in(request)
    draft = drafts.draft_of(request)
    try:
        note = store.find_note(ctx.notes(), key) if key else None
    except NotFound:
        if not draft:
            raise
        messages.warning(request, "The note has been deleted. Save your text as a new note.")
        return redirect(f"{reverse('write')}?{request.GET.urlencode()}")
    context: dict[str, Any] = {"note": note, "draft": draft}
    if refusal := why_not_editable(ctx, note):
        return render(request, "editor.html", context | {"refusal": refusal}, status=403)
    if request.method == "POST":
        form = NoteForm(request.POST, instance=note)
        form.author = ctx.caller.as_author(Door.SITE, "change" if note else "add")
        form.history = ctx.clearance.history()
        with transaction.atomic():
            if form.is_valid():
                return redirect(form.save_note(request))
        context["draft"] = None
    else:
        initial, context["remark"] = ({}, "") if note else _initial_values(request, ctx)
        form = NoteForm(instance=note, initial=initial)
        form.initial.update(draft)
    audience = audience_of(ctx, form["subject"].value(), form["body"].value())
    return render(request, "editor.html", context | {"form": form, "audience": audience})


@form_page
def preview(request: HttpRequest, ctx: Context) -> HttpResponse:
    subject, body = (request.POST.get(name, "").replace("\0", "") for name in ("subject", "body"))
    rendered = rendered_note(ctx, subject, split_lines(body))
    audience = audience_of(ctx, subject, body)
    return render(request, "preview.html", {"rendered": rendered, "audience": audience})


def why_not_editable(ctx: Context, note: FleetNote | None, action: str = "change") -> str:
    """Give the reason, or nothing if the caller may. Without a note, check adding one."""
    action = action if note else "add"
    if not ctx.caller.may_write_notes(action):
        return f"Your account may not {action} notes. {_PERMISSION_HINT}"
    try:
        if note:
            store.require_right(ctx.caller.as_author(Door.SITE, action), note)
    except store.Refused as refusal:
        return str(refusal)
    return ""


def _initial_values(request: HttpRequest, ctx: Context) -> tuple[dict[str, str], str]:
    """Start from a Query that found nothing, or from chosen lines. Give a remark too."""
    asked = request.GET.get("subject", "").replace("\0", "").strip()
    subject = asked.partition("\n")[0].strip()[: records.SUBJECT_CHARACTERS]
    values = {"subject": subject, "body": "" if subject == asked else f"````\n{asked}\n````\n"}
    values["tags"] = request.GET.get("tag", "").replace("\0", "")
    if not (citation := request.GET.get("citation")):
        return values, ""
    (verdict,) = verify(ctx, [Claim(citation)]).results
    if not verdict.holds or not (lines := verdict.current):
        return values, f"The lines could not be quoted. {verdict.detail}"
    return values | {"body": f"\n\n{quote_of(request, lines)}"}, ""


@require_POST
@form_page
def change(request: HttpRequest, ctx: Context, key: str) -> HttpResponse:
    """Delete a note, or give it the text that the change named by `before` replaced."""
    note = store.find_note(ctx.notes(), key)
    action = "change" if "before" in request.POST else "delete"
    if refusal := why_not_editable(ctx, note, action):
        return error_page(request, 403, "Not allowed", refusal)
    author, seen = ctx.caller.as_author(Door.SITE, action), [number_sent(request, "based_on")]
    try:
        if action == "delete":
            store.delete_note(author, note, seen)
            is_owner = _deletions(ctx).filter(note_row=note.id).exists()
            where = "below" if is_owner else "from the history in the admin"
            messages.success(request, f"Note {key} is deleted. It can be restored {where}.")
            return redirect("deleted")
        changes = ctx.clearance.history().filter(note_row=note.id)
        chosen = changes.filter(id=number_sent(request, "before"))
        if not (before := chosen.values_list("before", flat=True).first()):
            raise NotFound(f"Note {key} has no such earlier text.")
        store.update_note(author, note, {name: before[name] for name in TEXT_FIELDS}, seen)
        messages.success(request, "The earlier text is back. What it replaced is in the history.")
    except store.Refused as refusal:
        messages.warning(request, str(refusal))
    return redirect(note)


@page
def deleted(request: HttpRequest, ctx: Context) -> HttpResponse:
    if not ctx.caller.is_known:
        return ask_to_sign_in(request)
    # Of a note that was deleted twice, the last deletion counts.
    latest: dict[int, NoteChange] = {}
    for deletion in _deletions(ctx).defer("before")[:_MAX_LISTED]:
        latest.setdefault(deletion.note_row, deletion)
    listed = [(deletion, mask_credentials(deletion.subject)) for deletion in latest.values()]
    return render(request, "deleted.html", {"deletions": listed})


@require_POST
@form_page
def restore(request: HttpRequest, ctx: Context) -> HttpResponse:
    if refusal := why_not_editable(ctx, None):
        return error_page(request, 403, "Not allowed", refusal)
    row = number_sent(request, "note")
    if deletion := _deletions(ctx).filter(note_row=row).first():
        apply_undo(ctx.caller.as_author(Door.SITE, "add"), [deletion], seen=0)
    # A form that is sent twice finds the note there.
    if not (note := ctx.notes().filter(id=row).first()):
        raise NotFound("You have no such deleted note.")
    return redirect(note)


def _deletions(ctx: Context) -> QuerySet[NoteChange]:
    owned = Ownership.objects.filter(user=ctx.caller.user).values("note_row")
    deletions = NoteChange.objects.filter(action=NoteChange.Action.DELETED, note_row__in=owned)
    return deletions.exclude(note_row__in=FleetNote.objects.filter(id__in=owned).values("id"))
