from urllib.parse import urlencode

from django import template

from searchapp.query.syntax import as_filter

register = template.Library()


@register.filter
def tag_url(tag: str) -> str:
    if '"' in tag:
        return "/?" + urlencode(
            {"q": tag, "tag": tag, "mode": "exact", "layers": "notes", "once": 1}
        )
    return "/?" + urlencode({"q": as_filter("tag", tag), "layers": "notes", "once": 1})
