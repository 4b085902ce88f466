import gc
import math
import os
import shutil
from uuid import uuid4

import pytest
from django.test import Client
from hypothesis import HealthCheck, settings

from searchapp.collections import ripgrep
from searchapp.engine import engine_of, indexes_folder, is_on_a_cluster, writing
from searchapp.models import SourceCollection, Token
from searchapp.notes.mirror import upstream
from searchapp.notes.ranked import index as notes_index
from searchapp.sources.index import freshness, tracker
from tests.support import cluster
from tests.support.files import Folder
from tests.support.index import IndexedFolder
from tests.support.mind import TOKEN, Mind
from tests.support.process import Installation, new_database
from tests.support.stand_in import StandIn

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


_DATABASE_FIXTURES = {"db", "transactional_db", "hldsearch"}
_SERVICES = {"needs_postgresql": "TEST_DATABASE_URL", "needs_cluster": "TEST_OPENSEARCH_URL"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Mark tests by what they use, so that a run that selects by mark cannot miss a new one."""
    for item in items:
        if _DATABASE_FIXTURES & {*item.fixturenames} or item.get_closest_marker("django_db"):
            item.add_marker("database")
    absent = {mark for mark, variable in _SERVICES.items() if not os.environ.get(variable)}
    left_out = {item for item in items if any(map(item.get_closest_marker, absent))}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]
    _mark_a_sample_of_each_file(items)


def _mark_a_sample_of_each_file(items):
    """Take its first test, so that other versions meet every part of the product."""
    samples = {}
    for item in items:
        if not item.get_closest_marker("once"):
            samples.setdefault(item.path, item)
    for item in samples.values():
        item.add_marker("sample")


def pytest_collection_finish():
    """What is loaded by now stays. Going through it again and again took a tenth of a run."""
    gc.freeze()
    gc.set_threshold(10_000)


def pytest_sessionfinish(session):
    """In CI, a test that was skipped for want of a service has not passed."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _forget_the_notes_that_were_rolled_back(monkeypatch):
    monkeypatch.setattr(notes_index, "manifest", type(notes_index.manifest)())


@pytest.fixture(autouse=True)
def _have_indexes_of_its_own(monkeypatch):
    if is_on_a_cluster():
        engine_of.cache_clear()
        monkeypatch.setenv("HLD_OPENSEARCH_PREFIX", prefix := f"test-{uuid4().hex[:8]}")
        monkeypatch.setattr("searchapp.engine.opensearch.SECONDS_BETWEEN_POLLS", 0.1)
        monkeypatch.setattr("searchapp.engine.opensearch.writer.SECONDS_A_REPLACED_INDEX_STAYS", 0)
    yield
    if is_on_a_cluster():
        cluster.ask("DELETE", f"{prefix}*")


@pytest.fixture(autouse=True)
def _keep_ripgrep_at_full_priority(monkeypatch):
    """Or tests that run beside this one would starve a slow regex until its deadline."""
    monkeypatch.setattr(ripgrep, "_SECONDS_AT_FULL_PRIORITY", math.inf)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "runbooks")


@pytest.fixture
def hasty(monkeypatch):
    """Trackers that do not wait, so that a test need not either."""
    monkeypatch.setattr(tracker, "SECONDS_BETWEEN_ROUNDS", 0.02)
    monkeypatch.setattr(tracker, "QUIET_SECONDS", 0)
    monkeypatch.setattr(writing, "FIRST_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(tracker, "SECONDS_BETWEEN_ASKED_WRITES", 0.05)
    monkeypatch.setattr(tracker, "SECONDS_AFTER_AN_ERROR", 0.05)
    with freshness.kept([]):
        yield


@pytest.fixture
def indexed(tmp_path, hasty):
    return IndexedFolder(tmp_path / "runbooks")


@pytest.fixture
def runbooks(folder, db, settings):
    """The folder, registered as the collection `runbooks`."""
    SourceCollection.objects.create(name="runbooks", root=str(folder.root))
    yield folder
    # The tests of one process share a data folder.
    shutil.rmtree(indexes_folder(settings.HLD_DATA_DIR), ignore_errors=True)


@pytest.fixture
def alice(django_user_model):
    return django_user_model.objects.create_user("alice", password="alice's password")


@pytest.fixture
def api(alice):
    """A client with a read-only token."""
    return Client(headers={"Authorization": f"Bearer {Token(user=alice).issue()}"})


@pytest.fixture
def writer(django_user_model):
    token = Token(user=django_user_model.objects.create_user("robot"), can_write=True)
    token.grant_permissions()
    return Client(headers={"Authorization": f"Bearer {token.issue()}"})


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    """A migrated database. Copying it is far quicker than migrating for each test."""
    with Installation(tmp_path_factory.mktemp("template") / "data") as installation:
        installation.run("migrate")
    return installation.data / "db.sqlite3"


@pytest.fixture(scope="session")
def postgresql_template(tmp_path_factory):
    """The name of a migrated database, or "" when the tests run on SQLite."""
    with new_database() as url:
        if url:
            with Installation(tmp_path_factory.mktemp("template") / "data", url) as installation:
                installation.run("migrate")
        yield url.rpartition("/")[2]


@pytest.fixture
def hldsearch(request, tmp_path, sqlite_template, postgresql_template):
    """The real command, with a data folder and a database of its own."""
    options, template = f"TEMPLATE {postgresql_template}", sqlite_template
    if request.node.get_closest_marker("unmigrated"):
        options, template = "", None
    with new_database(options) as url, Installation(tmp_path / "data", url, template) as site:
        yield site


@pytest.fixture
def on_sqlite(request, tmp_path, sqlite_template):
    """An installation on SQLite, whichever database the other tests are on."""
    template = None if request.node.get_closest_marker("unmigrated") else sqlite_template
    with Installation(tmp_path / "on-sqlite", template=template) as installation:
        yield installation


@pytest.fixture
def brave(settings, transactional_db):
    with StandIn() as server:
        settings.HLD_BRAVE_URL = f"{server.url}/res/v1/web/search"
        settings.BRAVE_SEARCH_API_KEY = "secret-brave-key"
        yield server


@pytest.fixture
def duckduckgo(settings, transactional_db):
    with StandIn() as server:
        settings.HLD_DUCKDUCKGO_URL = f"{server.url}/html/"
        yield server


@pytest.fixture
def mind(settings, monkeypatch, transactional_db):
    monkeypatch.setattr(upstream, "FIRST_WAIT_SECONDS", 0.001)
    with StandIn() as server:
        settings.MIND_API_URL, settings.MIND_API_TOKEN = server.url, TOKEN
        yield Mind(server)
