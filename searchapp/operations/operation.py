"""One thing that a caller can do, declared once for the API, MCP and the command."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic

from searchapp.access.context import Context
from searchapp.operations.payloads import Asked, with_urls
from searchapp.query.answers import JSON, R
from searchapp.query.parameters import Parameters
from searchapp.query.query import Values


@dataclass(frozen=True)
class Operation(Generic[R]):
    """`run` takes the parsed `parameters`. The API's schema has its name and its docstring.

    MCP adds two values: `max_bytes`, since its answers must be small, and the `door` of a write.
    """

    run: Callable[[Context, Values], R]
    # The name of its answer in the API's schema.
    shape: str
    # Empty if the API has no route for it.
    path: str
    parameters: type[Parameters]
    methods: tuple[str, ...] = ("GET",)
    # The HTTP statuses of its failures, besides 400 and 401.
    errors: tuple[int, ...] = ()
    writes: bool = False

    @property
    def answer_type(self) -> Any:
        return self.run.__annotations__["return"]

    def payload(self, answer: R, given: Mapping[str, Any]) -> JSON:
        """Give what the API would answer, if it were `given` these parameters."""
        return with_urls(answer.as_json(), Asked(self.path, given))


def operation(
    shape: str, path: str, parameters: type[Parameters] = Parameters, **options: Any
) -> Callable[[Callable[[Context, Values], R]], Operation[R]]:
    return lambda run: Operation(run, shape, path, parameters, **options)
