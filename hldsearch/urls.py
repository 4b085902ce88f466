from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("", include("searchapp.pages.urls")),
    path("", include("searchapp.api.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "searchapp.pages.errors.bad_request"
handler404 = "searchapp.pages.errors.not_found"
