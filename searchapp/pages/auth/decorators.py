from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods, require_safe

from searchapp.access.callers import BadToken, Caller, bearer_secret
from searchapp.access.context import Context
from searchapp.pages.auth.sign_in import ask_to_sign_in
from searchapp.pages.errors import error_page
from searchapp.query.parameters import Parameters, as_query
from searchapp.query.query import Values
from searchapp.runtime.errors import InvalidInput, NotFound

View = Callable[..., HttpResponseBase]


def page(view: View) -> View:
    """Hand a view its Context, and turn the caller's mistakes into error pages."""
    return require_safe(_with_context(view))


def page_taking_posts(view: View) -> View:
    """A paste may be too long for a URL, so this takes a POST too, which changes nothing."""
    return csrf_exempt(require_http_methods(["GET", "HEAD", "POST"])(_with_context(view)))


def form_page(view: View) -> View:
    """For a POST that changes something. Its CSRF token is checked once the caller is known."""
    return page_taking_posts(csrf_protect(view))


def _with_context(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        try:
            caller = Caller.signed_in(request, bearer_secret(request))
            if not caller.may_read:
                return ask_to_sign_in(request)
            response = view(request, Context(caller), **arguments)
        except BadToken as error:
            response = error_page(request, 401, "Not signed in", str(error))
            response["WWW-Authenticate"] = "Bearer"
        except InvalidInput as error:
            response = error_page(request, 400, f"Bad {error.parameter}", str(error))
        except NotFound as error:
            response = error_page(request, 404, "Not found", str(error))
        return response

    return checked


def parameters_of(request: HttpRequest, parameters: type[Parameters]) -> Values:
    """Links pick up tracking parameters on their way, so a page passes over unknown ones."""
    known = {name: request.GET.getlist(name) for name in parameters.declared()}
    return parameters.parse(as_query(known))


def number_sent(request: HttpRequest, name: str) -> int:
    """No row and no version has the number 0."""
    sent = request.POST.get(name, "")
    return int(sent) if sent.isdecimal() and len(sent) < 19 else 0
