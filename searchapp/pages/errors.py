from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from searchapp.core import limits

_CAUSES: dict[type, str] = {
    DisallowedHost: "This server does not answer to that host name. Add it to HLD_ALLOWED_HOSTS.",
    RequestDataTooBig: "The request is too large. A note's body may be at most 1 MB.",
    TooManyFieldsSent: "The request has too many parameters.",
}


def error_page(request: HttpRequest, status: int, title: str, detail: str) -> HttpResponse:
    if request.path.startswith(("/api/", "/items/")):
        return JsonResponse({"detail": detail}, status=status)
    return render(request, "error.html", {"title": title, "detail": detail}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = _CAUSES.get(type(exception), "The request could not be understood.")
    return error_page(request, 400, "Bad request", detail)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 404, "Not found", "There is nothing at this address.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "Not allowed", "Your account may not do this.")


def form_expired(request: HttpRequest, reason: str = "") -> HttpResponse:
    detail = (
        "The form had expired, or came from another site. Go back, reload it and try again. "
        "Behind a proxy, the server needs HLD_PUBLIC_URL."
    )
    return error_page(request, 403, "Not sent", detail)


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    minutes = limits.SIGN_IN_PAUSE_MINUTES
    detail = f"That was too many wrong passwords. Try again in {minutes} minutes."
    response = error_page(request, 429, "Not signed in", detail)
    response["Retry-After"] = minutes * 60
    return response
