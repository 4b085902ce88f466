from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from searchapp.pages.auth import page
from searchapp.pages.policy import POLICY
from searchapp.services.access import Caller


@page
def api_docs(request: HttpRequest, caller: Caller) -> HttpResponse:
    response = render(request, "api_docs.html")
    # Swagger UI draws its icons from data URLs, and styles some elements inline.
    looser = "img-src 'self' data:; style-src 'self' 'unsafe-inline'"
    response["Content-Security-Policy"] = f"{POLICY}; {looser}"
    return response
