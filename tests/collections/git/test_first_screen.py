import pytest
from django.test import Client
from selectolax.lexbor import LexborHTMLParser

from searchapp import __version__
from searchapp.collections.pulls import bytes_fetched
from searchapp.models import SourceCollection


def test_a_url_leads_to_the_next_steps(admin_client, origin):
    origin.commit({"a.md": "needle"})
    home = admin_client.get("/").text
    assert 'action="/start/"' in home
    assert f"HLD Search {__version__}</footer>" in home
    page = admin_client.post("/start/", {"url": f" {origin.url} "}, follow=True).text
    assert SourceCollection.objects.get().revision
    assert 'href="/alerts/setup/"' in page
    assert 'href="/health/"' in page


@pytest.mark.parametrize(
    ("url", "cause", "is_kept"),
    [
        ("file:///no/such.git", "could not be cloned", True),
        ('example.invalid/"><b>', "A repository's URL is", True),
        ("", "A repository's URL is", True),
        ("https://me:hunter2@127.0.0.1/a.git", "no password", False),
    ],
)
def test_a_wrong_url_is_kept_and_adds_nothing(admin_client, settings, url, cause, is_kept):
    response = admin_client.post("/start/", {"url": url})
    page = LexborHTMLParser(response.text)
    assert response.status_code == 400
    assert cause in page.css_first("#refusal").text()
    assert (page.css_first("[name=url]").attributes["value"] or "") == (url if is_kept else "")
    assert not SourceCollection.objects.exists()
    assert not list(settings.HLD_DATA_DIR.glob("clones/*/"))


def test_only_a_superuser_adds_and_only_from_our_form(client, alice, admin_user, origin):
    origin.commit({"a.md": "needle"})
    client.force_login(alice)
    for response in (client.get("/"), client.post("/start/", {"url": origin.url})):
        assert "Ask an administrator" in response.text
        assert 'name="url"' not in response.text
    (strict := Client(enforce_csrf_checks=True)).force_login(admin_user)
    assert strict.post("/start/", {"url": origin.url}).status_code == 403
    assert not SourceCollection.objects.exists()


def test_a_running_fetch_is_measured(settings):
    (packs := settings.HLD_DATA_DIR / "clones/ops-1/git/objects/pack").mkdir(parents=True)
    (packs / "tmp_pack_a").write_bytes(b"12345")
    (packs / "pack-b.pack").write_bytes(b"whole")
    assert bytes_fetched() == 5
