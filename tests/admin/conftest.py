import pytest
from django.contrib.auth.models import Permission
from selectolax.lexbor import LexborHTMLParser

from searchapp.models import NoteChange

NOTES = "/admin/searchapp/fleetnote/"
HISTORY = "/admin/searchapp/notechange/"


@pytest.fixture
def staff(client, alice):
    """Alice, with every permission on our models but no superuser."""
    alice.is_staff = True
    alice.save()
    alice.user_permissions.set(Permission.objects.filter(content_type__app_label="searchapp"))
    client.force_login(alice)
    return client


def fields_of(response):
    """Give what a browser would send from the page's own form, with no box ticked."""
    form = LexborHTMLParser(response.text).css_first("#content form, main form")
    typed = form.css("input[type=hidden], input[type=text]")
    return {
        **{node.attrs["name"]: node.attrs.get("value") or "" for node in typed},
        **{node.attrs["name"]: node.text() for node in form.css("textarea")},
        **{node.parent.attrs["name"]: node.attrs["value"] for node in form.css("[selected]")},
    }


def difference_in(response):
    """Give the lines that a page shows as removed and as added."""
    page = LexborHTMLParser(response.text)
    return [[node.text() for node in page.css(f".difference {tag}")] for tag in ("del", "ins")]


def press(client, response, label):
    """Send a page's form by one of its buttons."""
    button = LexborHTMLParser(response.text).css_first(f'input[value^="{label}"]')
    return client.post(button.attrs["formaction"], fields_of(response), follow=True)


def ask_to_undo(client, **which):
    change = NoteChange.objects.filter(**which).first()
    label = "Restore this" if change.action == "deleted" else "Undo this"
    return press(client, client.get(f"{HISTORY}{change.id}/change/"), label)


def confirm(client, asked):
    return client.post(HISTORY, fields_of(asked), follow=True)


def undo(client, **which):
    return confirm(client, ask_to_undo(client, **which))
