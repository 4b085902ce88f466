"""What was typed into a note's form is never lost, and never saved over an edit unseen."""

import pytest
from django.contrib.auth.models import Permission
from django.contrib.sessions.models import Session
from django.test import Client

from searchapp.models import FleetNote, NoteChange
from tests.admin.conftest import NOTES, difference_in, fields_of

pytestmark = pytest.mark.both_databases

JSON = "application/json"
FORM = f"{NOTES}1/change/"
TYPED = "an hour's <work>"


@pytest.fixture
def typed(staff):
    FleetNote.objects.create(id=1, subject="Disk", body="old")
    return fields_of(staff.get(FORM)) | {"body": TYPED}


def test_a_refusal_keeps_the_text_and_shows_the_other_edit(staff, writer, typed):
    writer.patch("/api/notes/1/", {"subject": "Disks", "body": "theirs"}, JSON)
    refused = staff.post(FORM, typed)
    assert difference_in(refused) == [["Disk", "old"], ["Disks", "theirs"]]
    assert "Changed meanwhile by robot (token" in refused.text
    again = fields_of(refused)
    assert (again["subject"], again["body"]) == ("Disks", TYPED)

    assert "has changed since" in staff.post(FORM, again).text
    writer.patch("/api/notes/1/", {"subject": "All disks", "body": "theirs, mended"}, JSON)
    refused = staff.post(FORM, again | {"replaces": 2})
    assert "theirs, mended" in difference_in(refused)[1]
    assert FleetNote.objects.get().body == "theirs, mended"
    assert staff.post(FORM, fields_of(refused) | {"replaces": 3}).status_code == 302
    assert FleetNote.objects.values_list("subject", "body").get() == ("All disks", TYPED)


def test_the_text_outlives_its_note(staff, writer, typed):
    writer.delete("/api/notes/1/")
    offered = staff.post(FORM, typed, follow=True)
    assert "has been deleted" in offered.text
    staff.post(offered.redirect_chain[-1][0], fields_of(offered))
    assert FleetNote.objects.values_list("subject", "body").get() == ("Disk", TYPED)
    assert not staff.session["drafts"]


@pytest.mark.parametrize("url", [FORM, f"{NOTES}add/"])
@pytest.mark.parametrize("has_csrf_cookie", [True, False])
def test_the_text_outlives_the_sign_in(alice, typed, url, has_csrf_cookie):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(alice)
    form = fields_of(browser.get(url)) | {"subject": "Disk", "body": TYPED}
    Session.objects.all().delete()
    if not has_csrf_cookie:
        browser.cookies.clear()
    asked = browser.post(url, form, follow=True)
    assert "your text is kept" in asked.text
    password = {"username": "alice", "password": "alice's password"}
    back = browser.post(asked.redirect_chain[-1][0], fields_of(asked) | password, follow=True)
    assert not FleetNote.objects.filter(body=TYPED).exists()
    browser.post(back.redirect_chain[-1][0], fields_of(back))
    assert FleetNote.objects.filter(body=TYPED).count() == 1


def test_a_kept_text_is_still_based_on_the_version_it_was_typed_on(staff, alice, writer, typed):
    staff.logout()
    kept = staff.post(FORM, typed).url
    writer.patch("/api/notes/1/", {"body": "theirs"}, JSON)
    staff.force_login(alice)
    assert "has changed since" in staff.post(kept, fields_of(staff.get(kept))).text


def test_the_text_outlives_the_right_to_edit(staff, alice, typed):
    alice.user_permissions.set(Permission.objects.filter(codename="view_fleetnote"))
    assert "an hour&#x27;s &lt;work&gt;" in staff.post(FORM, typed, follow=True).text
    assert FleetNote.objects.get().body == "old"


def test_a_stranger_can_neither_save_nor_leave_a_draft(alice, typed):
    Session.objects.all().delete()
    Client().post(FORM, typed | {"opened": "made up"})
    assert not Session.objects.exists()
    forged = Client(enforce_csrf_checks=True)
    forged.force_login(alice)
    forged.post(FORM, typed)
    assert FleetNote.objects.get().body == "old"


def test_a_form_that_is_sent_twice_acts_once(staff, typed):
    new = fields_of(staff.get(f"{NOTES}add/")) | {"subject": "New"}
    copy = {"csrfmiddlewaretoken": typed["csrfmiddlewaretoken"]}
    copy |= {"action": "copy_as_local", "_selected_action": 1}
    for url, form in [(f"{NOTES}add/", new), (FORM, typed), (NOTES, copy)] * 2:
        assert staff.post(url, form).status_code == 302
    assert (FleetNote.objects.count(), NoteChange.objects.count()) == (3, 3)
    staff.post(f"{NOTES}add/", fields_of(staff.get(f"{NOTES}add/")) | {"subject": "New"})
    assert FleetNote.objects.count() == 4
