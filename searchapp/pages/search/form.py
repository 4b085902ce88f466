"""The search form: what the URL asks for, and the remembered layers."""

import re
from collections.abc import Sequence
from typing import Any, get_args
from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase, QueryDict

from searchapp.query.parameters import SearchParameters
from searchapp.query.pastes import shortened
from searchapp.query.query import LAYERS, Mode
from searchapp.runtime.errors import InvalidInput
from searchapp.web.search import web_is_on

_COOKIE = "layers"
_COOKIE_SECONDS = 365 * 24 * 3600
# Never the web: a tick from last week must not send out what is pasted today.
_REMEMBERED = ("sources", "notes")
_CONTEXT_LINES = "1"
_MOST_ROWS = 4
# The page's own parameters. `once` keeps `layers` out of the cookie, `more` names the layer that is
# being paged through, `skip` counts the hits of the pages before, `typed` marks a Query that nobody
# has submitted, and `kind` is the ending of a file's name.
_PAGE_ONLY = ("once", "more", "skip", "typed", "kind")
_OF_ONE_PAGE = dict.fromkeys(("cursor", "more", "skip", "count"))
_KNOWN = {*SearchParameters.declared(), *_PAGE_ONLY}


class Form:
    def __init__(self, request: HttpRequest, layers: Sequence[str] = ()) -> None:
        """`layers` are given by a page that always searches the same ones."""
        self._path = "/web/" if layers else "/"
        # A form sends its empty fields too, and links pick up tracking parameters on their way.
        self.sent = QueryDict(mutable=True)
        for name, values in (*request.GET.lists(), *request.POST.lists()):
            # Without JavaScript the hidden box is sent too, before the one that was typed in.
            values = [*map(shortened, values[-1:])] if name == "q" else values
            # A path that was copied often brings a space along.
            values = [value.strip() for value in values] if name == "glob" else values
            if name in _KNOWN and any(values):
                self.sent.setlist(name, list(filter(None, values)))
        # A browser sends the box's line ends as CRLF, and a copied line often ends in one.
        self.query = self.sent.get("q", "").replace("\r\n", "\n").strip("\n")
        self.mode = self.sent.get("mode", "ranked")
        self.web_is_on = web_is_on()
        cookie = request.COOKIES.get(_COOKIE, "").split("+")
        remembered = [layer for layer in _REMEMBERED if layer in cookie]
        asked = ",".join(self.sent.getlist("layers")).split(",") if "layers" in self.sent else []
        self.chosen_layers = asked or list(layers) or remembered or settings.HLD_DEFAULT_LAYERS
        self.layers = [str(self.sent["more"])] if "more" in self.sent else self.chosen_layers
        # That notes have no regex search is said quietly, unless they alone were asked for.
        if self.mode == "regex" and "sources" in self.layers:
            self.layers = [layer for layer in self.layers if layer != "notes"]
        # A link from a chat must not choose the layers of all the searches that follow.
        is_from_here = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        is_given = "layers" in self.sent and not is_from_here
        self.layers_are_for_once = is_given or "once" in self.sent or bool(layers)

    @property
    def rows(self) -> int:
        return min(self.query.count("\n") + 1, _MOST_ROWS)

    @property
    def skip(self) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", skip := str(self.sent.get("skip", "0"))):
            raise InvalidInput("skip", "Give the number of hits to pass over.")
        return int(skip)

    def parameters(self) -> QueryDict:
        """Give what the API would be asked."""
        parameters = self.sent.copy()
        for name in _PAGE_ONLY:
            parameters.pop(name, None)
        parameters["q"], parameters["mode"] = self.query, self.mode
        parameters.setlist("layers", self.layers)
        if self.mode != "ranked":
            parameters.setdefault("context", _CONTEXT_LINES)
        return parameters

    def url(self, **changes: Any) -> str:
        """Link to this search with some changes, from its first page unless they hold a cursor."""
        once = {"once": changes["layers"] and "1", "typed": None} if "layers" in changes else {}
        if "layers" in self.sent and self.layers_are_for_once:
            once.setdefault("once", "1")
        parameters = dict(self.sent.lists()) | _OF_ONE_PAGE | changes | once
        kept = {name: value for name, value in parameters.items() if value is not None}
        return f"{self._path}?{urlencode(kept, doseq=True)}"

    def count_url(self) -> str:
        return self.url(**{name: self.sent.get(name) for name in _OF_ONE_PAGE} | {"count": "true"})

    def toggled(self, name: str, value: str) -> str:
        """Link to this search with a filter added, or dropped if it is there."""
        values = self.sent.getlist(name)
        if value in values:
            return self.url(**{name: [other for other in values if other != value]})
        # Tags narrow each other.
        return self.url(**{name: [*values, value] if name == "tag" else value})

    def remember_layers(self, response: HttpResponseBase) -> None:
        is_a_choice = "layers" in self.sent and not self.layers_are_for_once
        value = "+".join(layer for layer in _REMEMBERED if layer in self.chosen_layers)
        if is_a_choice and value and set(self.chosen_layers) <= set(LAYERS):
            response.set_cookie(_COOKIE, value, _COOKIE_SECONDS, httponly=True, samesite="Lax")

    def context(self) -> dict[str, Any]:
        sent, has_web = self.sent, self.web_is_on or "web" in self.chosen_layers
        return {
            "form": self,
            "all_layers": [layer for layer in LAYERS if layer != "web" or has_web],
            "modes": get_args(Mode),
            "chosen_collections": sent.getlist("collection") or [""],
            "globs": sent.getlist("glob") or [""],
            "chips": [(n, value) for n in ("kind", "tag", "status") for value in sent.getlist(n)],
        }
