from django.contrib.auth.views import LogoutView
from django.urls import path, register_converter
from django.urls.converters import PathConverter

from searchapp.pages import alerts, browser
from searchapp.pages.auth import account, sign_in
from searchapp.pages.notes import editor
from searchapp.pages.notes import views as notes
from searchapp.pages.search import views as search
from searchapp.pages.viewer import verify
from searchapp.pages.viewer import views as viewer


class SourcePathConverter(PathConverter):
    # A file's name may hold a line break.
    regex = r"[\s\S]+"


register_converter(SourcePathConverter, "source_path")

urlpatterns = [
    path("", search.search, name="search"),
    path("web/", search.search, {"layers": ["web"]}, name="web"),
    path("live/", search.search, {"is_live": True}, name="live"),
    path("start/", search.start, name="start"),
    path("alert/", alerts.alert, name="alert"),
    path("alerts/", alerts.alerts, name="alerts"),
    path("alerts/setup/", alerts.setup, name="alert_setup"),
    path("health/", alerts.health, name="health"),
    path("files/", search.files, name="files"),
    path("sources/<slug:name>/", viewer.source, name="collection"),
    path("sources/<slug:name>/<source_path:source_path>", viewer.source, name="source"),
    path("notes/<path:key>/", notes.note, name="note"),
    path("write/", editor.editor, name="write"),
    path("write/<path:key>/", editor.editor, name="edit"),
    path("change/<path:key>/", editor.change, name="change"),
    path("deleted/", editor.deleted, name="deleted"),
    path("restore/", editor.restore, name="restore"),
    path("preview/", editor.preview, name="preview"),
    path("verify/", verify.verify_page, name="verify"),
    path("api/docs/", browser.api_docs, name="api_docs"),
    path("login/", sign_in.SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("oidc/start/", sign_in.Start.as_view(), name="oidc_start"),
    path("oidc/callback/", sign_in.Callback.as_view(), name="oidc_authentication_callback"),
    path("account/", account.account, name="account"),
    path("opensearch.xml", browser.opensearch, name="opensearch"),
    path("favicon.ico", browser.favicon),
]
