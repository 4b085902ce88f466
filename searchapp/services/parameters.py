"""The parameters of each request, parsed once for the page, the API and the command alike."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Generic, TypeVar, cast, get_args
from urllib.parse import unquote_to_bytes

from django.conf import settings
from django.http import HttpRequest, QueryDict
from rest_framework import serializers
from rest_framework.fields import empty

from searchapp.core import limits
from searchapp.core.errors import InvalidInput
from searchapp.core.paging import cursor_kind, invalid_cursor
from searchapp.core.reading import Place, Unit
from searchapp.notes.filters import ORDERINGS
from searchapp.query.query import Mode, Paging, Query
from searchapp.services.search import LAYERS, Search
from searchapp.sources.files.globs import Globs
from searchapp.web.query import Freshness, SafeSearch, WebQuery

T = TypeVar("T")
Values = dict[str, Any]

_REPEATS = 100


def require_utf_8(request: HttpRequest) -> None:
    """Django would put U+FFFD in place of bad bytes, and the search would find nothing."""
    for pair in request.META.get("QUERY_STRING", "").split("&"):
        try:
            unquote_to_bytes(pair.encode("latin-1", "ignore")).decode()
        except UnicodeDecodeError:
            raise InvalidInput(pair.partition("=")[0], "Encode the value as UTF-8.") from None


class Text(serializers.CharField):
    """White space is part of a Query or a path."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("max_length", 4096)
        super().__init__(trim_whitespace=False, **options)


class Choice(serializers.ChoiceField):
    def __init__(self, choices: Any, **options: Any) -> None:
        message = f'"{{input}}" is not one of {", ".join(choices)}.'
        super().__init__(choices, error_messages={"invalid_choice": message}, **options)


class Repeatable(serializers.ListField):
    def __init__(self, child: Any, help_text: str = "", *, commas: bool = False) -> None:
        super().__init__(child=child, default=list, max_length=_REPEATS, help_text=help_text)
        self._commas = commas

    def run_child_validation(self, data: Any) -> list[Any]:
        """Report the first bad member plainly, not by its index."""
        if self._commas:
            data = [part.strip() for value in data for part in str(value).split(",")]
        return [self.child.run_validation(value) for value in data]


class _FreshnessChoice(Choice):
    """Also takes the providers' own spellings, such as `pw` and `w` for a week."""

    def to_internal_value(self, data: Any) -> Any:
        words = (word for word in self.choices if data in (word[0], f"p{word[0]}"))
        return super().to_internal_value(next(words, data))


class Parameters(serializers.Serializer[Any], Generic[T]):
    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> T:
        """Raise InvalidInput for an unknown parameter or a bad value."""
        serializer = _shared(cls)
        for name in data:
            field = serializer.fields.get(name, empty)
            if field is empty:
                known = ", ".join(serializer.fields) or "none"
                raise InvalidInput(name, f"There is no such parameter. There are: {known}.")
            repeated = isinstance(data, QueryDict) and len(data.getlist(name)) > 1
            if repeated and not isinstance(field, Repeatable):
                raise InvalidInput(name, "This parameter may be given only once.")
        try:
            values = serializer.run_validation(data)
        except serializers.ValidationError as error:
            name, messages = next(iter(serializers.as_serializer_error(error).items()))
            raise InvalidInput(name, str(messages[0])) from None
        return cast(T, serializer.build(values))

    def build(self, values: Values) -> T:
        raise NotImplementedError


@cache
def _shared(parameters: type[Parameters[Any]]) -> Parameters[Any]:
    """Validating leaves no state behind, and copying the fields would cost more than it does."""
    return parameters()


class _Limit(serializers.Serializer[Any]):
    limit = serializers.IntegerField(
        min_value=1, max_value=limits.RESULTS, default=limits.DEFAULT_RESULTS
    )


class _Paging(_Limit):
    cursor = Text(required=False, max_length=32_768, help_text="The `cursor` of the last answer.")


class _QueryText(serializers.Serializer[Any]):
    # The Query's own type names each of its faults better than a field can.
    q = Text(
        allow_blank=True,
        max_length=None,
        error_messages={"required": "A Query is required."},
        help_text="The Query, on one line.",
    )


class _Query(_QueryText, _Paging):
    mode = Choice(get_args(Mode), default="exact", help_text="A question, a substring or a regex.")
    case = Choice(("insensitive", "sensitive"), default="insensitive")
    word = serializers.BooleanField(default=False, help_text="Match whole words only.")
    count = serializers.BooleanField(default=False, help_text="Count every hit, which is slower.")
    explain = serializers.BooleanField(default=False, help_text="Show the parts of ranked scores.")


class _SourceScope(serializers.Serializer[Any]):
    collection = Repeatable(Text(), "Only these collections.")
    glob = Repeatable(Text(allow_blank=True), "Only paths that match one, such as `docs/*.md`.")


class _SourceOptions(_SourceScope):
    context = serializers.IntegerField(  # type: ignore[assignment]
        min_value=0, max_value=limits.CONTEXT_LINES, default=0
    )


class _NoteOptions(serializers.Serializer[Any]):
    status = Repeatable(Text(), "Notes with any of these.", commas=True)
    tag = Repeatable(Text(), "Notes with all of these.")


class _WebOptions(serializers.Serializer[Any]):
    country = Text(required=False)
    language = Text(required=False)
    freshness = _FreshnessChoice(get_args(Freshness), required=False)
    safesearch = Choice(get_args(SafeSearch), default="moderate")


def _paging(values: Values) -> Paging:
    return Paging(
        values["limit"],
        values.get("cursor"),
        values.get("count", False),
        values.get("explain", False),
    )


def _web_query(values: Values) -> WebQuery:
    options = {name: values[name] for name in _WebOptions().get_fields() if name in values}
    return WebQuery(values["q"], values["limit"], **options)


def _search(values: Values, layers: list[str]) -> Search:
    query = Query(values["q"], values["mode"], values["case"] == "insensitive", values["word"])
    web: WebQuery | InvalidInput | None = None
    if "web" in layers:
        try:
            web = _web_query(values)
        except InvalidInput as error:
            if error.parameter != "q" or layers == ["web"]:
                raise
            web = error
    return Search(
        query=query,
        layers=layers,
        paging=_paging(values),
        web=web,
        collections=values.get("collection", []),
        globs=Globs(values.get("glob", [])),
        context=values.get("context", 0),
        statuses=values.get("status", []),
        tags=values.get("tag", []),
    )


class SearchParameters(_Query, _SourceOptions, _NoteOptions, _WebOptions, Parameters[Search]):
    layers = Repeatable(Choice(LAYERS), commas=True)

    def build(self, values: Values) -> Search:
        wanted = values["layers"]
        if not wanted and "cursor" in values:
            wanted = [cursor_kind(values["cursor"])]
        layers = [layer for layer in LAYERS if layer in (wanted or settings.HLD_DEFAULT_LAYERS)]
        if not layers:
            raise invalid_cursor()
        return _search(values, layers)


class SourceSearchParameters(_Query, _SourceOptions, Parameters[Search]):
    def build(self, values: Values) -> Search:
        return _search(values, ["sources"])


class NoteSearchParameters(_Query, _NoteOptions, Parameters[Search]):
    def build(self, values: Values) -> Search:
        return _search(values, ["notes"])


class WebSearchParameters(_QueryText, _Limit, _WebOptions, Parameters[WebQuery]):
    def build(self, values: Values) -> WebQuery:
        return _web_query(values)


class FilesParameters(_SourceScope, _Paging, Parameters[tuple[list[str], Globs, Paging, bool]]):
    skipped = serializers.BooleanField(default=False, help_text="List what is not a Source.")

    def build(self, values: Values) -> tuple[list[str], Globs, Paging, bool]:
        return values["collection"], Globs(values["glob"]), _paging(values), values["skipped"]


class ReadParameters(Parameters[tuple[str, str, Place]]):
    collection = Text()
    path = Text()
    line = serializers.IntegerField(required=False)
    context = serializers.IntegerField(required=False)  # type: ignore[assignment]
    start = serializers.IntegerField(required=False)
    end = serializers.IntegerField(required=False)
    column = serializers.IntegerField(required=False)
    unit = Choice(get_args(Unit), required=False)

    def build(self, values: Values) -> tuple[str, str, Place]:
        return values.pop("collection"), values.pop("path"), Place(**values)


class ViewerParameters(Parameters[Place]):
    line = serializers.IntegerField(required=False)
    column = serializers.IntegerField(required=False)

    def build(self, values: Values) -> Place:
        return Place(**values)


class NoteListParameters(_NoteOptions, _Paging, Parameters[tuple[Values, list[str], Paging]]):
    q = Text(required=False, max_length=limits.QUERY_CHARACTERS)
    ordering = Repeatable(
        Choice([sign + field for field in ORDERINGS for sign in ("", "-")]), commas=True
    )

    def build(self, values: Values) -> tuple[Values, list[str], Paging]:
        conditions = {name: values.get(name) for name in ("q", "status", "tag")}
        return conditions, values["ordering"], _paging(values)


class NoParameters(Parameters[None]):
    def build(self, values: Values) -> None:
        return None
