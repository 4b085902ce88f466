from datetime import datetime
from urllib.parse import urlencode

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

from searchapp.pages.form import Form
from searchapp.query.syntax import as_filter

register = template.Library()


@register.simple_tag(takes_context=True)
def tag_url(context: template.Context, tag: str) -> str:
    """Among results, a tag narrows the search. Anywhere else, it lists its notes."""
    form = context.get("form")
    if isinstance(form, Form) and form.query:
        return form.url() if tag in form.sent.getlist("tag") else form.toggled("tag", tag)
    if '"' in tag:
        return "/?" + urlencode(
            {"q": tag, "tag": tag, "mode": "exact", "layers": "notes", "once": 1}
        )
    return "/?" + urlencode({"q": as_filter("tag", tag), "layers": "notes", "once": 1})


@register.filter
def counted(number: int, unit: str) -> str:
    return f"{number:,} {unit}{'s' * (number != 1)}"


@register.filter
def ago(written: str) -> str:
    moment = datetime.fromisoformat(written)
    is_recent = abs((timezone.now() - moment).total_seconds()) < 60
    age = "just now" if is_recent else f"{timesince(moment, depth=1)} ago".replace("\xa0", " ")
    age = f"on {moment:%Y-%m-%d}" if moment > timezone.now() and not is_recent else age
    exactly = f"{moment:%Y-%m-%d %H:%M} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', written, exactly, age)
