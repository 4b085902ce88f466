from django.urls import path, re_path

from searchapp.api import items, notes, openapi, views, webhooks
from searchapp.api.views import route
from searchapp.operations import alerts, lint, table

urlpatterns = [
    route(table.search),
    route(table.search_sources),
    route(table.read_source),
    route(table.list_files),
    route(table.list_collections),
    path("api/collections/<slug:name>/pull/", webhooks.PullView.as_view()),
    path("api/notes/", notes.NotesView.as_view()),
    route(table.search_notes),
    path("api/notes/<path:key>/", notes.NoteView.as_view()),
    route(table.search_web),
    route(alerts.list_alerts),
    route(alerts.find_runbook),
    route(lint.lint),
    path("api/alerts/events/", webhooks.FiringsView.as_view()),
    route(table.list_changed_notes, table.verify_citations),
    path("api/schema/", openapi.SchemaView.as_view(), name="schema"),
    re_path(r"^items/(?P<collection>[^/]+)(?:/(?P<key>.+?))?/?$", items.items),
    path("healthz", views.health),
    path("readyz", views.readiness),
    path("metrics", views.metrics),
]
