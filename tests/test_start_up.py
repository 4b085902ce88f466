import os
import subprocess
import sys


def test_setting_up_django_loads_no_search_machinery():
    code = "import django, sys; django.setup(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "searchapp.models" in loaded
    heavy = ("numpy", "searchapp.sources", "searchapp.ranking", "searchapp.engine", "searchapp.web")
    assert [name for name in loaded if name.startswith(heavy)] == []


def test_indexing_loads_no_client_for_other_servers():
    modules = "searchapp.management.database, searchapp.management.commands.index"
    code = f"import django, sys; django.setup(); import {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"jwt", "httpx"}.isdisjoint(loaded)


def test_an_installation_without_the_extras_can_load_every_command_and_route():
    code = """
import sys
sys.modules |= dict.fromkeys(["psycopg", "psycopg_pool", "opensearchpy"])
import hldsearch.wsgi, hldsearch.urls
from django.core.management import get_commands, load_command_class
for name, app in get_commands().items():
    load_command_class(app, name)
"""
    on_sqlite = {"TEST_DATABASE_URL": "", "TEST_OPENSEARCH_URL": ""}
    subprocess.run([sys.executable, "-c", code], env=os.environ | on_sqlite, check=True)
