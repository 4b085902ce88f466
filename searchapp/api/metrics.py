"""/metrics, for Prometheus. It takes a token even under public read."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from searchapp.services.access import BadToken, Caller, bearer_secret
from searchapp.services.metrics import exposition


@csrf_exempt
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    try:
        if (secret := bearer_secret(request)) is None:
            raise BadToken("Send `Authorization: Bearer TOKEN`.")
        caller = Caller.signed_in(request, secret)
    except BadToken as error:
        challenge = {"WWW-Authenticate": "Bearer"}
        return JsonResponse({"detail": str(error)}, status=401, headers=challenge)
    return HttpResponse(exposition(caller), "text/plain; version=0.0.4; charset=utf-8")
