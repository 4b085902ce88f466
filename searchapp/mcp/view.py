"""/mcp: who may call. The SDK's own checks are off, so those of Host and Origin are made here."""

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from searchapp.services.access import BadToken, Caller, bearer_secret, token_for


# A session is never accepted, so there is nothing for another site to ride on.
@csrf_exempt
def mcp(request: HttpRequest) -> HttpResponse:
    origin = request.headers.get("Origin")
    own = {f"{scheme}://{request.get_host()}" for scheme in ("http", "https")}
    if origin and origin not in own | set(settings.CSRF_TRUSTED_ORIGINS):
        return _refusal(403, "Pages of other sites may not call this server.")
    try:
        secret = bearer_secret(request)
        token = None if secret is None else token_for(secret)
    except BadToken as error:
        return _refusal(401, str(error))
    caller = Caller.of(request, token.user if token else AnonymousUser(), token)
    if not caller.may_read:
        return _refusal(401, "Send `Authorization: Bearer TOKEN`.")
    if request.method != "POST":
        return _refusal(405, "This MCP server is stateless, so it takes POST only.")
    # The SDK takes a second to import, which a server without agents never spends.
    from searchapp.mcp.http import answer

    return answer(request, caller)


def _refusal(status: int, detail: str) -> HttpResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST"}}.get(status)
    return JsonResponse({"detail": detail}, status=status, headers=headers)
