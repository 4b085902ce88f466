from django.urls import path, re_path

from searchapp.api import citations, docs, health, items, notes, search, sources

urlpatterns = [
    path("api/search/", search.SearchView.as_view()),
    path("api/sources/search/", search.SourceSearchView.as_view()),
    path("api/sources/read/", sources.ReadView.as_view()),
    path("api/sources/files/", sources.FilesView.as_view()),
    path("api/collections/", sources.CollectionsView.as_view()),
    path("api/notes/", notes.NotesView.as_view()),
    path("api/notes/search/", search.NoteSearchView.as_view()),
    path("api/notes/<str:key>/", notes.NoteView.as_view()),
    path("api/web/search/", search.WebSearchView.as_view()),
    path("api/citations/verify/", citations.VerifyView.as_view()),
    path("api/schema/", docs.SchemaView.as_view(), name="schema"),
    re_path(r"^items/(?P<collection>[^/]+)(?:/(?P<key>[^/]+))?/?$", items.items),
    path("healthz", health.health),
]
