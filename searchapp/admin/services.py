"""The outside services: syncs with The Mind, and the providers of web search."""

from functools import partial
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth.decorators import permission_required
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from searchapp.admin.base import RecordAdmin
from searchapp.models import SyncRun, WebProvider
from searchapp.notes.mirror.sync import sync
from searchapp.notes.mirror.upstream import SyncFailed
from searchapp.runtime.threads import in_thread
from searchapp.web.search import PROVIDERS

_SECONDS_TO_WAIT = 10


@admin.register(SyncRun)
class SyncRunAdmin(RecordAdmin[SyncRun]):
    list_display = ["started_at", "outcome", "full", "created", "changed", "removed", "error"]
    list_filter = ["outcome", "full"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {"has_upstream": bool(settings.MIND_API_URL), "title": "Syncs with The Mind"}
        return super().changelist_view(request, context)

    def get_urls(self) -> list[URLPattern]:
        view = permission_required("searchapp.add_syncrun", raise_exception=True)(self._sync_now)
        view = self.admin_site.admin_view(require_POST(view))
        return [path("now/", view, name="searchapp_syncrun_now"), *super().get_urls()]

    def _sync_now(self, request: HttpRequest) -> HttpResponse:
        running = in_thread(partial(sync, full=True))
        try:
            self.message_user(request, f"Synced: {running.result(_SECONDS_TO_WAIT).summary}.")
        except TimeoutError:
            self.message_user(request, "The sync goes on in the background.", messages.INFO)
        except SyncFailed as failure:
            self.message_user(request, str(failure), messages.ERROR)
        return redirect("admin:searchapp_syncrun_changelist")


@admin.register(WebProvider)
class WebProviderAdmin(RecordAdmin[WebProvider]):
    list_display_links = None
    list_display = ["name", "state", "last_answer_at", "last_error", "last_error_at"]
    actions = ["lift_pause"]

    @admin.display
    def state(self, stored: WebProvider) -> str:
        provider = next((known for known in PROVIDERS if known.name == stored.name), None)
        if why_off := provider.why_off() if provider else "it is no longer a provider":
            return f"Off: {why_off}"
        if stored.is_paused:
            return f"Paused until {stored.paused_until:%Y-%m-%d %H:%M} UTC"
        if stored.is_failing:
            return "Its last request failed"
        return "Working" if stored.last_answer_at else "Not asked yet"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        for provider in PROVIDERS:
            WebProvider.objects.get_or_create(name=provider.name)
        return super().changelist_view(request, {"title": "Web providers"})

    def has_lift_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("searchapp.change_webprovider")

    @admin.action(description="Lift the pause of selected providers", permissions=["lift"])
    def lift_pause(self, request: HttpRequest, providers: QuerySet[WebProvider]) -> None:
        providers.update(paused_until=None)
        self.message_user(request, "The next web search will ask them again.")
