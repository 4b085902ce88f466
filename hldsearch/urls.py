from django.contrib import admin
from django.urls import include, path, re_path

from searchapp.mcp.view import mcp, resource_metadata

admin.autodiscover()

urlpatterns = [
    path("", include("searchapp.api.urls")),
    path("", include("searchapp.pages.urls")),
    re_path(r"^mcp/?$", mcp),
    re_path(r"^\.well-known/oauth-protected-resource(?:/mcp/?)?$", resource_metadata),
    path("admin/", admin.site.urls),
]

handler400 = "searchapp.pages.errors.bad_request"
handler403 = "searchapp.pages.errors.forbidden"
handler404 = "searchapp.pages.errors.not_found"
handler500 = "searchapp.pages.errors.server_error"
