"""Django's templates, but what a page was made of is freed as soon as it is rendered."""

from typing import Any

from django.http import HttpRequest
from django.template.backends import django as backend
from django.template.context import make_context
from django.utils.safestring import SafeString


class Templates(backend.DjangoTemplates):
    def get_template(self, template_name: str) -> "_Template":
        return _Template(super().get_template(template_name).template, self)


class _Template(backend.Template):
    def render(self, context: Any = None, request: HttpRequest | None = None) -> SafeString:
        scopes = make_context(context, request)
        try:
            return self.template.render(scopes)
        finally:
            # Each scope refers back to the whole. That cycle would keep a document's parsed tree
            # until the next collection, which the tree's megabytes do nothing to bring on.
            scopes.dicts.clear()
