from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat, pluralize

from searchapp.core.errors import InvalidInput
from searchapp.models import SourceCollection
from searchapp.services.access import Caller
from searchapp.services.collections import as_collection, checked_root
from searchapp.services.indexes import index_state


class CollectionForm(forms.ModelForm[SourceCollection]):
    def clean_root(self) -> str:
        try:
            return checked_root(self.cleaned_data["root"])
        except InvalidInput as error:
            raise forms.ValidationError(str(error)) from None

    def clean(self) -> dict[str, Any]:
        super().clean()
        if self.cleaned_data.get("groups"):
            self.cleaned_data["restricted"] = True
        return self.cleaned_data


@admin.register(SourceCollection)
class CollectionAdmin(admin.ModelAdmin[SourceCollection]):
    form = CollectionForm
    list_display = ["name", "root", "description", "restricted", "size", "index"]
    filter_horizontal = ["groups"]
    fieldsets = [
        (None, {"fields": ["name", "root", "description"]}),
        ("What is a Source", {"fields": ["exclude", "include_hidden", "use_gitignore"]}),
        ("Access", {"fields": ["restricted", "groups"]}),
    ]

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
        visible = Caller.signed_in(request, None).collections()
        return super().get_queryset(request).filter(pk__in=[stored.pk for stored in visible])

    def has_add_permission(self, request: HttpRequest) -> bool:
        # A root can expose any file that the server is able to read.
        return request.user.is_superuser

    def get_readonly_fields(
        self, request: HttpRequest, obj: SourceCollection | None = None
    ) -> list[str]:
        return [*(["name"] if obj else []), *([] if request.user.is_superuser else ["root"])]
