"""The search form: what the URL asks for, and the remembered layers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, get_args
from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase, QueryDict

from searchapp.query.parameters import SearchParameters
from searchapp.query.query import LAYERS, Mode
from searchapp.services.access import Caller
from searchapp.services.collections import list_collections

_COOKIE = "layers"
_COOKIE_SECONDS = 365 * 24 * 3600
_CONTEXT_LINES = "1"
_MOST_ROWS = 4
# The page's own parameters. `once` keeps `layers` out of the cookie, `more` names the layer that is
# being paged through, and `typed` marks a Query that nobody has submitted.
_OWN = ("once", "more", "typed")
_KNOWN = {*SearchParameters.declared(), *_OWN}


class Form:
    def __init__(self, request: HttpRequest, caller: Caller, layers: Sequence[str] = ()) -> None:
        """`layers` are those of a page that has its own."""
        self._request = request
        self._caller = caller
        self._has_own_layers = bool(layers)
        # A form sends its empty fields too, and links pick up tracking parameters on their way.
        self.sent = QueryDict(mutable=True)
        for name, values in (*request.GET.lists(), *request.POST.lists()):
            # Without JavaScript the hidden box is sent too, before the one that was typed in.
            values = values[-1:] if name == "q" else values
            if name in _KNOWN and any(values):
                self.sent.setlist(name, list(filter(None, values)))
        # A browser sends the box's line ends as CRLF, and a copied line often ends in one.
        self.query = self.sent.get("q", "").replace("\r\n", "\n").strip("\n")
        self.mode = self.sent.get("mode", "ranked")
        remembered = [
            layer for layer in LAYERS if layer in request.COOKIES.get(_COOKIE, "").split("+")
        ]
        asked = ",".join(self.sent.getlist("layers")).split(",") if "layers" in self.sent else []
        self.chosen_layers = asked or list(layers) or remembered or settings.HLD_DEFAULT_LAYERS

    @cached_property
    def layers(self) -> list[str]:
        if layer := self.sent.get("more"):
            return [str(layer)]
        layers = self.chosen_layers
        # That notes have no regex search is said quietly, unless they alone were asked for.
        if self.mode == "regex" and "sources" in layers:
            layers = [layer for layer in layers if layer != "notes"]
        return layers

    @property
    def rows(self) -> int:
        return min(self.query.count("\n") + 1, _MOST_ROWS)

    def parameters(self) -> QueryDict:
        """Give what the API would be asked."""
        parameters = self.sent.copy()
        for name in _OWN:
            parameters.pop(name, None)
        parameters["q"], parameters["mode"] = self.query, self.mode
        parameters.setlist("layers", self.layers)
        # Any value has always switched it on.
        parameters["literal"] = str("literal" in self.sent)
        if self.mode != "ranked":
            parameters.setdefault("context", _CONTEXT_LINES)
        return parameters

    def url(self, **changes: Any) -> str:
        """Link to this search with some changes, from its first page unless they hold a cursor."""
        once = {"once": "1", "typed": None} if "layers" in changes else {}
        parameters = dict(self.sent.lists()) | {"cursor": None, "more": None} | changes | once
        kept = {name: value for name, value in parameters.items() if value is not None}
        return f"{'/web/' if self._has_own_layers else '/'}?{urlencode(kept, doseq=True)}"

    @property
    def layers_are_for_once(self) -> bool:
        # A link from a chat must not turn the web on for all the searches that follow.
        is_from_here = self._request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        is_given = "layers" in self.sent and not is_from_here
        return is_given or "once" in self.sent or self._has_own_layers

    def remember_layers(self, response: HttpResponseBase) -> None:
        is_a_choice = "layers" in self.sent and not self.layers_are_for_once
        if is_a_choice and set(self.chosen_layers) <= set(LAYERS):
            value = "+".join(dict.fromkeys(self.chosen_layers))
            response.set_cookie(_COOKIE, value, _COOKIE_SECONDS, httponly=True, samesite="Lax")

    def context(self) -> dict[str, Any]:
        sent = self.sent
        return {
            "form": self,
            "all_layers": LAYERS,
            "modes": get_args(Mode),
            "collections": list_collections(self._caller).results,
            "chosen_collections": sent.getlist("collection") or [""],
            "globs": sent.getlist("glob") or [""],
            "note_filters": [(name, v) for name in ("tag", "status") for v in sent.getlist(name)],
        }
