from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from django import template
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.utils.html import escape
from django.utils.safestring import mark_safe
from django.utils.timesince import timesince

from searchapp import __version__
from searchapp.access.callers import confirmed_user
from searchapp.models.reference import ALERT, REQUEST
from searchapp.operations import jobs
from searchapp.pages.search.form import Form
from searchapp.query.syntax import as_filter

register = template.Library()
register.simple_tag(lambda: __version__, name="version")


@register.simple_tag(takes_context=True)
def tag_url(context: template.Context, tag: str) -> str:
    """Among results, a tag narrows the search. Anywhere else, it opens its notes."""
    form, (kind, colon, name) = context.get("form"), tag.partition(":")
    if isinstance(form, Form) and form.query:
        return form.url() if tag in form.sent.getlist("tag") else form.toggled("tag", tag)
    if kind + colon in (ALERT, REQUEST) and name.strip():
        return "/alert/?" + urlencode({"name": name})
    if '"' in tag:
        return "/?" + urlencode(
            {"q": tag, "tag": tag, "mode": "exact", "layers": "notes", "once": 1}
        )
    return "/?" + urlencode({"q": as_filter("tag", tag), "layers": "notes", "once": 1})


@register.simple_tag(takes_context=True)
def search_url(context: template.Context, **changes: Any) -> str:
    return str(context["form"].url(**changes))


@register.simple_tag
def job_rows() -> list[tuple[jobs.Job, str, str]]:
    """Give each job with its last success, and why its last run failed."""
    rows = []
    for job in jobs.running:
        _, succeeded_at, failure = job.last_run()
        written = datetime.fromtimestamp(succeeded_at, UTC).isoformat() if succeeded_at else ""
        rows.append((job, written, failure))
    return rows


@register.filter
def counted(number: int, unit: str) -> str:
    return f"{number:,} {unit}{pluralize(number)}"


@register.filter
def ago(written: str) -> str:
    moment = datetime.fromisoformat(written)
    if abs((timezone.now() - moment).total_seconds()) < 60:
        age = "just now"
    elif moment > timezone.now():
        age = f"on {moment:%Y-%m-%d}"
    else:
        age = f"{timesince(moment, depth=1)} ago".replace("\xa0", " ")
    title = f"{moment:%Y-%m-%d %H:%M} UTC"
    return mark_safe(f'<time datetime="{escape(written)}" title="{title}">{age}</time>')


@register.filter
def moment(written: str) -> str:
    return f"{datetime.fromisoformat(written):%A %-d %B %Y, %H:%M} UTC"


@register.filter
def is_on_the_web(link: str | None) -> bool:
    return (link or "").lower().startswith(("http://", "https://"))


@register.filter
def may_write_notes(user: Any) -> bool:
    """An error page may have no user at all, and a proxy's user comes without the answer."""
    if user and user.is_authenticated and not hasattr(user, "may_add_notes"):
        user = confirmed_user(user.pk)
    return bool(getattr(user, "may_add_notes", False))
