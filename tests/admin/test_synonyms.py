import pytest

from searchapp.models import SynonymGroup

ADD = "/admin/searchapp/synonymgroup/add/"


def test_a_group_is_tidied_and_applies_at_once(admin_client):
    admin_client.post(ADD, {"words": " undo,\r\nroll  back,, undo"})
    assert SynonymGroup.objects.get().words == "undo, roll back"
    answer = admin_client.get("/api/notes/search/?q=undo&mode=ranked").json()
    assert answer["coverage"]["synonyms"] == {"undo": ["roll back"]}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("undo", "from 2 to 20"),
        ("undo, the", "cannot be sought"),
        ("login, log in", "“log in” cannot"),
    ],
)
def test_a_group_that_could_not_work_is_refused(admin_client, words, cause):
    assert cause in admin_client.post(ADD, {"words": words}).text
