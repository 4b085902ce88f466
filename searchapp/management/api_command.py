"""Commands that carry out an operation, here or at HLD_SERVER_URL, and print its answer."""

import json
import os
import sys
from dataclasses import replace
from typing import Any, Generic

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from rest_framework.fields import BooleanField, IntegerField, ListField

from searchapp.access.callers import OPERATOR
from searchapp.access.context import Context
from searchapp.management.base import ERROR, NOTHING_FOUND, HLDCommand, fail
from searchapp.operations.operation import Operation
from searchapp.operations.payloads import Listed, coverages
from searchapp.query.answers import Coverage, R
from searchapp.query.query import Values
from searchapp.runtime import limits
from searchapp.runtime.outbound import OutboundError, Reply, fetch

_REPLY_SECONDS = 30
_REPLY_BYTES = 10 * limits.ANSWER_BYTES


class Declined(Exception):
    """The server will not run this relayed command, so the command runs in its own process."""


class ApiCommand(HLDCommand, Generic[R]):
    """Each parameter of its operation becomes an option, except those `left_out`."""

    reads_sources = True
    operation: Operation[R]
    left_out: tuple[str, ...] = ()
    # Extra arguments for argparse, by parameter. These lead. With a `metavar` it is positional.
    special: dict[str, dict[str, Any]] = {}

    @property
    def fields(self) -> dict[str, Any]:
        fields = self.special | self.operation.parameters.declared()
        return {name: field for name, field in fields.items() if name not in self.left_out}

    def add_arguments(self, parser: CommandParser) -> None:
        for name, field in self.fields.items():
            special = self.special.get(name, {})
            if "metavar" in special:
                # With `nargs="?"`, argparse would pass over it wherever an option comes between.
                parser.add_argument(name, **special).required = "default" not in special
            else:
                parser.add_argument(f"--{name}", **_option(field) | special)
        parser.add_argument("--json", action="store_true", help="print what the API would answer")

    def handle(self, *args: Any, **options: Any) -> None:
        self.options = options
        # The options that were typed, unchecked, as the API would be sent them.
        self.given = {
            n: options[n] for n in self.fields if options[n] is not None and options[n] is not False
        }
        # `-` may stand for standard input, and a server would read its own.
        self.decline_if("-" in self.given.values())
        answer = self.answer()
        if options["json"]:
            self.say_json(self.operation.payload(answer, self.given))
        else:
            self.show(answer)
        if status := self.exit_status(answer):
            sys.exit(status)

    def answer(self) -> R:
        return self.ask(self.given)

    def show(self, answer: R) -> None:
        raise NotImplementedError

    def exit_status(self, answer: R) -> int:
        return 0

    def prepare(self, ctx: Context, values: Values) -> None:
        """Do beforehand what a server does in the background, such as indexing."""

    def might_differ(self, answer: R) -> bool:
        """What a server missed, such as a new PDF, the command would wait for."""
        return any(coverage.status != "complete" for coverage in coverages(answer))

    def ask(self, given: Values, *, prepare: bool = True) -> R:
        values = self.operation.parameters.parse(given)
        if settings.HLD_SERVER_URL:
            return _ask_the_server(self.operation, given)
        if prepare:
            self.prepare(Context(OPERATOR), values)
        # A Context of its own, whose deadline starts only now.
        answer = self.operation.run(Context(OPERATOR), values)
        self.decline_if(self.might_differ(answer))
        return answer

    def ask_for_all_pages(self: "ApiCommand[Any]", given: Values) -> Listed[Any]:
        page: Listed[Any] = self.ask(given)
        results, coverage = list(page.results), page.coverage
        while page.cursor:
            page = self.ask(given | {"cursor": page.cursor}, prepare=False)
            results += page.results
            coverage.missed_too(page.coverage)
        return replace(page, results=results, next=None, count=len(results), coverage=coverage)

    def decline_if(self, might_differ: object) -> None:
        """Hand a relayed command back if running it locally might give another answer."""
        if self.is_relayed and might_differ:
            raise Declined

    def remark_on(self, coverage: Coverage) -> None:
        for detail in dict.fromkeys(problem.detail for problem in coverage.named_problems()):
            self.remark(detail)


def status_of_grep(answers: list[Listed[Any]]) -> int:
    """Status 1 promises that there is nothing to find, so it needs complete coverage."""
    if any(answer.results for answer in answers):
        return 0
    return NOTHING_FOUND if all(a.coverage.status == "complete" for a in answers) else ERROR


def _option(field: Any) -> dict[str, Any]:
    text = (field.help_text or "").removesuffix(".")
    choices = ", ".join(getattr(getattr(field, "child", field), "choices", ()))
    help_parts = [text[:1].lower() + text[1:], choices]
    if isinstance(field, BooleanField):
        option: dict[str, Any] = {"action": "store_true"}
    elif isinstance(field, ListField):
        option = {"action": "append"}
        help_parts.append("repeatable")
    else:
        option = {"type": int if isinstance(field, IntegerField) else str}
        if isinstance(field.default, int | str):
            help_parts.append(f"default: {field.default}")
    return option | {"help": "; ".join(filter(None, help_parts)).replace("%", "%%")}


def _ask_the_server(operation: Operation[R], given: Values) -> R:
    from pydantic import TypeAdapter, ValidationError  # Too slow for commands that work alone.

    try:
        if "POST" in operation.methods:
            reply = _request("POST", operation.path, content=json.dumps(given))
        else:
            reply = _request("GET", operation.path, params=given)
        # A busy server's 503 is an answer too. The fields that a newer server adds are dropped.
        return TypeAdapter[R](operation.answer_type).validate_python(reply.json())
    except OutboundError as error:
        raise _failure(str(error)) from None
    except ValidationError:
        raise _error_for(reply) from None


def _request(method: str, path: str, **request: Any) -> Reply:
    url, headers = settings.HLD_SERVER_URL + path, {"Content-Type": "application/json"}
    if settings.HLD_TOKEN:
        headers["Authorization"] = f"Bearer {settings.HLD_TOKEN}"
    if not url.lower().startswith("https:"):
        # Without TLS, a proxy would read the token.
        os.environ["no_proxy"] = "*"
    return fetch(
        method, url, seconds=_REPLY_SECONDS, max_bytes=_REPLY_BYTES, headers=headers, **request
    )


def _error_for(reply: Reply) -> CommandError:
    if 300 <= reply.status < 400:
        place = reply.headers.get("Location", "").partition("?")[0]
        return _failure(f"redirects to {place}, which is not followed. Correct HLD_SERVER_URL")
    body = reply.json()
    match reply.status, list(body.items()) if isinstance(body, dict) else []:
        case 400, [(parameter, [str(message), *_]), *_]:
            return _without_token(f"{parameter}: {message}")
        case 400 | 403 | 404 | 503, [("detail", str(message)), *_]:
            return _without_token(message)
        case 401 | 403, _:
            fault = "refused HLD_TOKEN" if settings.HLD_TOKEN else "needs HLD_TOKEN"
            return _failure(f"{fault}. `hldsearch token create` makes one there")
    return _failure(f"did not answer as HLD Search does (HTTP {reply.status})")


def _failure(fault: str) -> CommandError:
    return _without_token(f"The server at {settings.HLD_SERVER_URL} {fault}.")


def _without_token(message: str) -> CommandError:
    """A reply may quote the request."""
    return fail(message.replace(settings.HLD_TOKEN, "[hidden]") if settings.HLD_TOKEN else message)
