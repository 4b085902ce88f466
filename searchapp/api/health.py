from django.db import Error
from django.http import HttpRequest, JsonResponse

from searchapp.models import SourceCollection


def health(request: HttpRequest) -> JsonResponse:
    try:
        SourceCollection.objects.exists()
    except Error:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})
