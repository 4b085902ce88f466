"""What browsers fetch by themselves, without a session. Like static files, it holds no data."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.templatetags.static import static
from django.views.decorators.http import require_safe


@require_safe
def opensearch(request: HttpRequest) -> HttpResponse:
    origin = settings.HLD_PUBLIC_URL or f"{request.scheme}://{request.get_host()}"
    kind = "application/opensearchdescription+xml"
    return render(request, "opensearch.xml", {"origin": origin}, content_type=kind)


@require_safe
def favicon(request: HttpRequest) -> HttpResponse:
    return redirect(static("hldsearch/icon.svg"))
