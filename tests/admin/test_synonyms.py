from importlib import import_module

import pytest

from searchapp.models import SynonymGroup
from searchapp.ranking.synonyms import can_be_sought

ADD = "/admin/searchapp/synonymgroup/add/"


def test_a_group_is_tidied_and_applies_at_once(admin_client):
    SynonymGroup.objects.all().delete()
    admin_client.post(ADD, {"words": " undo,\r\nroll  back,, undo"})
    assert SynonymGroup.objects.get().words == "undo, roll back"
    answer = admin_client.get("/api/notes/search/?q=undo&mode=ranked").json()
    assert answer["coverage"]["synonyms"] == {"undo": ["roll back"]}


def test_groups_can_be_switched_off_and_on(admin_client):
    admin_client.post(ADD, {"words": "wombat, numbat"})
    chosen = {"_selected_action": SynonymGroup.objects.last().id}
    for action, synonyms in (("switch_off", {}), ("switch_on", {"wombat": ["numbat"]})):
        admin_client.post(ADD.removesuffix("add/"), chosen | {"action": action})
        answer = admin_client.get("/api/notes/search/?q=wombat&mode=ranked").json()
        assert answer["coverage"]["synonyms"] == synonyms


def test_a_new_installation_knows_the_words_of_operations(hldsearch, folder):
    hldsearch.run("collection", "add", "a", folder.write({"a.md": "Kubernetes"}).root)
    assert hldsearch.run("search", "--mode=ranked", "k8s").stdout == "a/a.md:1:Kubernetes\n"
    shipped = import_module("searchapp.migrations.0003_synonyms_of_operations").GROUPS
    assert all(can_be_sought(member) for words in shipped for member in words.split(", "))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("undo", "from 2 to 20"),
        ("undo, the", "cannot be sought"),
        ("journal, the log", "“the log” cannot"),
    ],
)
def test_a_group_that_could_not_work_is_refused(admin_client, words, cause):
    assert cause in admin_client.post(ADD, {"words": words}).text
