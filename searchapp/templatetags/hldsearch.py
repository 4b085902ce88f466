from datetime import datetime
from urllib.parse import urlencode

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

from searchapp.query.syntax import as_filter

register = template.Library()


@register.filter
def tag_url(tag: str) -> str:
    if '"' in tag:
        return "/?" + urlencode(
            {"q": tag, "tag": tag, "mode": "exact", "layers": "notes", "once": 1}
        )
    return "/?" + urlencode({"q": as_filter("tag", tag), "layers": "notes", "once": 1})


@register.filter
def ago(written: str) -> str:
    moment = datetime.fromisoformat(written)
    is_recent = abs((timezone.now() - moment).total_seconds()) < 60
    age = "just now" if is_recent else f"{timesince(moment, depth=1)} ago".replace("\xa0", " ")
    age = f"on {moment:%Y-%m-%d}" if moment > timezone.now() and not is_recent else age
    exactly = f"{moment:%Y-%m-%d %H:%M} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', written, exactly, age)
