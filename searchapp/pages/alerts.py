"""An alert's page, the list of alerts and their health, and how to link notifications here."""

import re
from urllib.parse import urljoin

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.safestring import SafeString
from selectolax.lexbor import LexborNode

from searchapp.access.context import Context
from searchapp.access.sso.backend import public_url
from searchapp.citations.cited_by import tagged
from searchapp.collections.urls import viewer_url
from searchapp.lint.findings import Finding
from searchapp.models.reference import NAME_IN_A_TAG, REQUEST
from searchapp.operations.alerts import AlertParameters, find_runbook, list_alerts
from searchapp.operations.lint import LintParameters, lint
from searchapp.pages.auth.decorators import page, parameters_of
from searchapp.pages.viewer.views import rendered_source
from searchapp.query.parameters import PagingParameters
from searchapp.sources.results import Reading


@page
def alert(request: HttpRequest, ctx: Context) -> HttpResponse:
    values = parameters_of(request, AlertParameters)
    if not (values["name"] + values["text"]).strip():
        return redirect("alerts")
    answer = find_runbook.run(ctx, values)
    context = {
        "answer": answer,
        "asked": values,
        # A comma would end the tag.
        "in_a_tag": (answer.name or "")[:NAME_IN_A_TAG].replace(",", " "),
        "html": answer.runbook and _rendered(ctx, answer.runbook),
        "requests": answer.name and answer.fit != "sure" and tagged(ctx, answer.name, REQUEST),
    }
    return render(request, "alerts/alert.html", context)


def _rendered(ctx: Context, runbook: Reading) -> SafeString | None:
    """Cut the section out of the whole page, since its links may be defined elsewhere in that."""
    if not (rendered := rendered_source(ctx.collection(runbook.collection), runbook.source_path)):
        return None
    marked = ((span.attrs["data-line"] or "", span) for span in rendered.body.css("[data-line]"))
    spans = [(int(line), span) for line, span in marked if re.fullmatch("[0-9]{1,9}", line)]
    # A `<div>` or a tab may hold other alerts' sections as well as this one.
    edges = (s.parent for n, s in spans if not runbook.line_number < n <= runbook.end_line_number)
    for heading in [node for node in edges if node and re.fullmatch("h[1-6]", node.tag or "")]:
        while (wrapper := _outermost(heading)).mem_id != heading.mem_id:
            wrapper.unwrap()
    blocks = list(rendered.body.iter(include_text=True))
    numbers = {block.mem_id: number for number, block in enumerate(blocks)}
    starts = [(line, numbers[_outermost(span).mem_id]) for line, span in spans]
    first = min((at for line, at in starts if line >= runbook.line_number), default=0)
    later = (at for line, at in starts if line > runbook.end_line_number and at > first)
    del blocks[first if runbook.line_number > 1 else 0 : min(later, default=len(blocks))]
    for block in blocks:
        block.decompose()
    whole_page = viewer_url(runbook.collection, runbook.source_path)
    for link in rendered.body.css('a[href]:not([href*=":"])'):
        link.attrs["href"] = urljoin(whole_page, link.attrs["href"])
    return rendered.html


def _outermost(node: LexborNode) -> LexborNode:
    while node.parent and node.parent.tag != "body":
        node = node.parent
    return node


@page
def alerts(request: HttpRequest, ctx: Context) -> HttpResponse:
    answer = list_alerts.run(ctx, parameters_of(request, PagingParameters))
    highest = max((count for known in answer.results for count in known.by_day or ()), default=0)
    return render(request, "alerts/list.html", {"answer": answer, "highest": highest})


@page
def health(request: HttpRequest, ctx: Context) -> HttpResponse:
    answer = lint.run(ctx, parameters_of(request, LintParameters) | {"limit": 100})
    queue: dict[str | None, list[Finding]] = {}
    for finding in answer.results:
        queue.setdefault(finding.owner, []).append(finding)
    has_no_result = answer.coverage.has("lint_not_ready") or (
        answer.coverage.has("lint_failed") and not answer.results
    )
    context = {"answer": answer, "queue": queue.items(), "has_no_result": has_no_result}
    return render(request, "alerts/health.html", context)


@page
def setup(request: HttpRequest, ctx: Context) -> HttpResponse:
    address = public_url(request, "/").removesuffix("/")
    return render(request, "alerts/setup.html", {"address": address})
