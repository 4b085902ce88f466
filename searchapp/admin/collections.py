import hashlib
from collections.abc import Iterable
from concurrent.futures import wait
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import filesizeformat, pluralize
from django.template.loader import render_to_string

from searchapp.access.collections import as_collection, why_all_is_withheld
from searchapp.admin.base import context_of
from searchapp.collections.git.remotes import may_hold_a_secret
from searchapp.collections.pulls import start_pull
from searchapp.models import SourceCollection
from searchapp.operations.indexes import index_state
from searchapp.operations.registering import ORIGIN_FIELDS, checked_origin, try_to_clone
from searchapp.operations.sources import listed_collection
from searchapp.runtime.errors import InvalidInput

_SECONDS_TO_WAIT = 10
_RULE_FIELDS = ["exclude", "include_hidden", "use_gitignore", "follow_symlinks", "skip_secrets"]


class CollectionForm(forms.ModelForm[SourceCollection]):
    based_on = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["based_on"] = _fingerprint(self.instance) if self.instance.pk else ""

    def clean(self) -> dict[str, Any]:
        super().clean()
        if "based_on" in self.changed_data:
            self.add_error(
                None,
                "This collection has changed since you opened this page, so nothing was saved. "
                "Open it anew from the list, and make your change again.",
            )
        elif self.cleaned_data.get("groups"):
            if self.instance.restricted and not self.cleaned_data["restricted"]:
                self.add_error("restricted", "To open it to everyone, remove its groups too.")
            self.cleaned_data["restricted"] = True
        # A checked origin is not checked again, so that other settings can be changed meanwhile.
        is_new_origin = not self.instance.pk or {*self.changed_data} & {*ORIGIN_FIELDS}
        if "root" in self.fields and is_new_origin:
            try:
                self.cleaned_data |= (origin := checked_origin(self.cleaned_data))
                if origin["url"] and not self.errors:
                    name = self.cleaned_data.get("name", self.instance.name)
                    try_to_clone(SourceCollection(name=name, **origin), _SECONDS_TO_WAIT)
                self.instance.revision = self.instance.root_commit = ""
            except InvalidInput as error:
                self._add_error_without_secrets(error)
        return self.cleaned_data

    def _add_error_without_secrets(self, error: InvalidInput) -> None:
        """A secret typed into one of these must not come back on the page."""
        self.data = self.data.copy()  # type: ignore[attr-defined]
        for name in ("root", "url", "credential_variable", "ssh_key"):
            is_refused = name == error.parameter and name not in ("root", "url")
            if is_refused or may_hold_a_secret(self.data.get(name, "")):
                self.data[name] = ""
        self.add_error(error.parameter, str(error))


def _fingerprint(collection: SourceCollection) -> str:
    """It covers what can be edited, so a pull does not outdate an open page."""
    values = forms.model_to_dict(collection)
    values["groups"] = sorted(group.pk for group in values["groups"])
    return hashlib.sha256(repr(values).encode()).hexdigest()


@admin.register(SourceCollection)
class CollectionAdmin(admin.ModelAdmin[SourceCollection]):
    form = CollectionForm
    list_display = ["name", "origin", "description", "restricted", "pulled", "size", "index"]
    filter_horizontal = ["groups"]
    actions = ["pull"]
    fieldsets = [
        (None, {"fields": ["name", "root", "description", "site_url"]}),
        ("From git", {"fields": [*ORIGIN_FIELDS[1:], "pulled"]}),
        ("History", {"fields": ["use_history", "forge"]}),
        ("What is a Source", {"fields": [*_RULE_FIELDS]}),
        ("Access", {"fields": ["restricted", "groups", "based_on"]}),
    ]

    @admin.display(description="last pull")
    def pulled(self, collection: SourceCollection) -> str:
        if not (collection.pk and collection.url):
            return "-"
        listed = listed_collection(collection, as_collection(collection))
        return render_to_string("parts/pulled.html", {"listed": listed})

    @admin.action(description="Pull now", permissions=["change"])
    def pull(self, request: HttpRequest, collections: Iterable[SourceCollection]) -> None:
        pulls = {stored.name: start_pull(stored) for stored in collections if stored.url}
        if not pulls:
            self.message_user(request, "Only a collection with a URL is pulled.", messages.WARNING)
        wait(pulls.values(), _SECONDS_TO_WAIT)
        for name, pull in pulls.items():
            if not pull.done():
                messages.info(request, f"Still pulling {name}.")
            elif (state := pull.result()).error:
                messages.error(request, f"Could not pull {name}: {state.error}")
            else:
                messages.info(request, f"Pulled {name}. It is at {state.revision[:12]}.")

    def changeform_view(self, *args: Any, **kwargs: Any) -> HttpResponse:
        """Without Django's transaction, which on SQLite would stop all writers during a clone."""
        return self._changeform_view(*args, **kwargs)  # type: ignore[attr-defined,no-any-return]

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if form.instance.url and {*form.changed_data} & {*ORIGIN_FIELDS}:
            self.pull(request, [form.instance])
        if why := why_all_is_withheld(form.instance):
            self.message_user(request, why, messages.WARNING)

    @admin.display
    def size(self, collection: SourceCollection) -> str | None:
        state = index_state(as_collection(collection))
        if state.sources is None or state.text_bytes is None:
            return None
        sources = f"{state.sources:,} Source{pluralize(state.sources)}"
        return f"{sources}, {filesizeformat(state.text_bytes)}"

    @admin.display
    def index(self, collection: SourceCollection) -> str:
        return index_state(as_collection(collection)).description

    def get_queryset(self, request: HttpRequest) -> QuerySet[SourceCollection]:
        visible = context_of(request).stored_collections
        return super().get_queryset(request).filter(pk__in=[stored.pk for stored in visible])

    def has_add_permission(self, request: HttpRequest) -> bool:
        # A root can expose any file that the server is able to read.
        return request.user.is_superuser

    def get_readonly_fields(
        self, request: HttpRequest, obj: SourceCollection | None = None
    ) -> list[str]:
        locked = [] if request.user.is_superuser else [*ORIGIN_FIELDS, "skip_secrets"]
        # Restricting it to a group of their own would show them the other collection's files.
        if locked and obj and why_all_is_withheld(obj):
            locked += ["restricted", "groups"]
        return ["name", *locked, "pulled"] if obj else [*locked, "pulled"]
