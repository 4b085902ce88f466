"""The page, the API, MCP and the command say the same about how well an answer fits."""

import jsonschema
import pytest
from selectolax.lexbor import LexborHTMLParser

from searchapp.api.schemas import schema_of
from searchapp.models import FleetNote, SourceCollection
from searchapp.operations.table import Layers
from tests.alerts.test_runbooks import rule
from tests.mcp.test_tools import post
from tests.pages.conftest import texts

OUTSIDE = "https://wiki.example/x?a=<b>"
NEAREST = "The nearest pages may not apply."
FILES = {
    "rules.yml": rule("disk.md#clean-up")
    + rule("disk.md#gone", "InodesRunningOut")
    + rule("gone.md", "KafkaLagHigh")
    + rule(OUTSIDE, "RedisLagHigh"),
    "disk.md": "# Storage\n\n## Clean up\n\nDelete old logs when the lag is high.\n",
    "mail.md": "---\nalerts: [MailBouncing]\n---\nA postfix spool may be stuck.\n",
    "CacheCold.md": "Warm it.\n",
}


@pytest.fixture
def ask(api, client, alice, runbooks):
    runbooks.write(FILES)
    client.force_login(alice)

    def ask(query):
        answer = post(api, "search", {"query": query}).json()["result"]["structuredContent"]
        jsonschema.validate(answer, schema_of(Layers))
        said = answer["summary"].split("\n")
        assert next(iter(answer)) == "summary"
        sent = api.get("/api/search/", {"q": query, "mode": "ranked"}).json()
        assert sent["sources"]["coverage"]["fit_sentences"] == said
        page = LexborHTMLParser(client.get("/", {"q": query}).text)
        assert texts(page, "#fit p")[: len(said)] == said
        return said, page

    return ask


def test_each_fit_has_its_sentence(ask):
    firsts = {
        "[FIRING:1] VolumeFillingUp": "Runbook for VolumeFillingUp, linked by its rule.",
        "[FIRING:1] Odd runbook_url=disk.md": "linked by the alert.",
        "[FIRING:1] MailBouncing": "Runbook for MailBouncing, by its front matter.",
        "[FIRING:1] CacheCold": "Runbook for CacheCold, named after it.",
        "[FIRING:1] StorageLagHigh": "Possible runbooks for StorageLagHigh, going only",
        "VolumeFillingUp path:mail.md": "No runbook for VolumeFillingUp within these filters.",
        "delete logs": "These Sources probably fit.",
        "rotate vault unseal logs": "No Source fits well.",
    }
    for query, first in firsts.items():
        assert first in ask(query)[0][0]


def test_a_broken_link_is_named_and_stays_text(ask):
    dead = "The link in its rule is dead: gone.md"
    assert ask("KafkaLagHigh")[0] == ["No runbook for KafkaLagHigh.", dead, NEAREST]
    assert ask("InodesRunningOut")[0][1].endswith("the page does not have: disk.md#gone")
    said, page = ask("RedisLagHigh")
    assert said[0] == "No runbook for RedisLagHigh here."
    assert said[1].endswith(f"so it was not searched: {OUTSIDE}")
    links = [link.attributes["href"] for link in page.css("#fit a")]
    assert links == [OUTSIDE, "/sources/runbooks/rules.yml#L16", "/alert/?name=RedisLagHigh"]


def test_the_nearest_pages_are_set_apart_uncounted_and_after_a_matching_note(ask):
    FleetNote.objects.create(subject="Last night", body="KafkaLagHigh went away by itself.")
    said, page = ask("[FIRING:1] KafkaLagHigh")
    assert "A note mentions it: Last night" in said
    assert [section.id for section in page.css(".layers > section")] == ["notes", "sources"]
    assert texts(page, "#summary .total") == ["1 note"]
    assert texts(page, ".nearest .badge") == ["alert rules, not a runbook"]
    assert not ask("VolumeFillingUp")[1].css(".nearest")


def test_a_partial_search_does_not_deny_a_runbook(ask, tmp_path):
    SourceCollection.objects.create(name="unmounted", root=tmp_path / "missing")
    assert ask("KafkaLagHigh")[0][0].startswith("Cannot tell whether KafkaLagHigh has a runbook")


def test_the_url_of_the_rule_is_public(api, runbooks, settings):
    runbooks.write(FILES)
    settings.HLD_PUBLIC_URL = "https://kb.example"
    answer = api.get("/api/sources/search/", {"q": "VolumeFillingUp", "mode": "ranked"}).json()
    url = answer["coverage"]["alert"]["rule"]["url"]
    assert url == "https://kb.example/sources/runbooks/rules.yml#L1"


@pytest.mark.once
def test_the_command_says_it_first_and_keeps_it_out_of_a_pipe(hldsearch):
    url = hldsearch.serve("--demo", "--workers=1").url
    done = hldsearch.run("search", "KafkaConsumerLagHigh", "--mode=ranked", HLD_SERVER_URL=url)
    assert done.stderr.splitlines()[:3] == [
        "No runbook for KafkaConsumerLagHigh.",
        NEAREST,
        "The alert is defined at acme-deploy/alerts/rules.yml:25",
    ]
    assert all(line.startswith(("acme-deploy/", "note:")) for line in done.stdout.splitlines())
