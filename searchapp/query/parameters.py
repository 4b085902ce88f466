"""The parameters of each request, for every door. `search_of` reads those of a search."""

from collections.abc import Mapping
from functools import cache
from typing import Any, get_args
from urllib.parse import unquote_to_bytes

from django.http import HttpRequest, QueryDict
from rest_framework import serializers
from rest_framework.fields import SkipField, empty

from searchapp.query.query import LAYERS, Freshness, Mode, SafeSearch, Values
from searchapp.query.reading import Unit
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput

_REPEATS = 100
_ORDERINGS = ("id", "subject", "status", "date_created", "date_updated")


def require_utf_8(request: HttpRequest) -> None:
    """Django would put U+FFFD in place of bad bytes, and the search would find nothing."""
    for pair in request.META.get("QUERY_STRING", "").split("&"):
        try:
            unquote_to_bytes(pair.encode("latin-1", "ignore")).decode()
        except UnicodeDecodeError:
            raise InvalidInput(pair.partition("=")[0], "Encode the value as UTF-8.") from None


def as_query(lists: Mapping[str, list[Any]]) -> QueryDict:
    query = QueryDict(mutable=True)
    for name, values in lists.items():
        if values:
            query.setlist(name, values)
    return query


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


def _number(help_text: str | None = None, **options: Any) -> Any:
    return serializers.IntegerField(required=False, help_text=help_text, **options)


class Parameters(serializers.Serializer[Any]):
    """By itself, it takes none."""

    @classmethod
    def declared(cls) -> dict[str, Any]:
        return dict(_shared(cls).fields)

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Values:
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
        values = {}
        for name, field in serializer.fields.items():
            if name in data or field.required:
                try:
                    values[name] = field.run_validation(field.get_value(data))
                except serializers.ValidationError as error:
                    raise InvalidInput(name, str(error.detail[0])) from None  # type: ignore[index]
                except SkipField:
                    continue
            elif field.default is not empty:
                values[name] = field.default() if callable(field.default) else field.default
        return values


@cache
def _shared(parameters: type[Parameters]) -> Parameters:
    """Validating leaves no state behind, and copying the fields would cost more than it does."""
    return parameters()


class _Limit(Parameters):
    limit = _number(min_value=1, max_value=limits.RESULTS, default=limits.DEFAULT_RESULTS)


class PagingParameters(_Limit):
    cursor = Text(required=False, max_length=32_768, help_text="The `cursor` of the last answer.")


class _QueryText(Parameters):
    # The Query's own type names each of its faults better than a field can.
    q = Text(
        allow_blank=True,
        max_length=None,
        error_messages={"required": "A Query is required."},
        help_text="The Query. Only a ranked one may have several lines.",
    )


class _Query(_QueryText, PagingParameters):
    mode = Choice(get_args(Mode), default="exact", help_text="A question, a substring or a regex.")
    case = Choice(("insensitive", "sensitive"), default="insensitive")
    word = serializers.BooleanField(default=False, help_text="Match whole words only.")
    count = serializers.BooleanField(default=False, help_text="Count every hit, which is slower.")
    explain = serializers.BooleanField(default=False, help_text="Show the parts of ranked scores.")
    literal = serializers.BooleanField(
        default=False, help_text="Rank as typed: no corrections, operators or filters in the Query."
    )


class _SourceScope(Parameters):
    collection = Repeatable(Text(), "Only these collections.")
    glob = Repeatable(Text(allow_blank=True), "Only paths that match one, such as `docs/*.md`.")


class _SourceOptions(_SourceScope):
    context = _number(
        "Lines around each hit in a Source.", min_value=0, max_value=limits.CONTEXT_LINES, default=0
    )


class _NoteOptions(Parameters):
    status = Repeatable(Text(), "Notes with any of these.", commas=True)
    tag = Repeatable(Text(), "Notes with all of these.")


class WebOptions(Parameters):
    country = Text(required=False)
    language = Text(required=False)
    freshness = _FreshnessChoice(get_args(Freshness), required=False)
    safesearch = Choice(get_args(SafeSearch), default="moderate")


class SearchParameters(_Query, _SourceOptions, _NoteOptions, WebOptions):
    layers = Repeatable(Choice(LAYERS), commas=True)


class SourceSearchParameters(_Query, _SourceOptions):
    pass


class NoteSearchParameters(_Query, _NoteOptions):
    pass


class WebSearchParameters(_QueryText, _Limit, WebOptions):
    pass


class FilesParameters(_SourceScope, PagingParameters):
    skipped = serializers.BooleanField(default=False, help_text="List what is not a Source.")


class ReadParameters(Parameters):
    collection = Text(required=False, help_text="Needed if several hold the path.")
    path = Text(help_text="Or alone: COLLECTION/PATH[:LINE], a Citation, or note:ID.")
    line = _number("One line, with context.")
    context = _number("Lines around `line`; 2 by default.")
    start = _number("The first line of a range.")
    end = _number("The last line of a range.")
    column = _number("Where to go on inside a huge line.")
    unit = Choice(
        get_args(Unit), required=False, help_text="`section` gives all of it around `line`."
    )
    about = serializers.BooleanField(
        default=False, help_text="Add the Source's last change, its owner and what links to it."
    )


class ViewerParameters(Parameters):
    line = _number()
    column = _number()


class HistoryParameters(Parameters):
    skip = _number(min_value=0, max_value=1_000_000, default=0)
    revision = Text(default="")


class NoteListParameters(_NoteOptions, PagingParameters):
    q = Text(required=False, max_length=limits.QUERY_CHARACTERS)
    ordering = Repeatable(
        Choice([sign + field for field in _ORDERINGS for sign in ("", "-")]), commas=True
    )
