import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from django.core.management import call_command

from searchapp.api.openapi import EXAMPLES
from searchapp.api.urls import urlpatterns

CHECKS = [
    *("not_a_server_error", "status_code_conformance"),
    *("content_type_conformance", "response_schema_conformance"),
]


@pytest.mark.libraries
def test_the_document_is_valid_and_has_every_route(api, client, tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yaml")
    routes = {
        f"/{route.pattern}".replace("<path:key>", "{key}").replace("<slug:name>", "{name}")
        for route in urlpatterns
    }
    expected = {route for route in routes if route.startswith("/api/")} - {"/api/schema/"}
    assert set(api.get("/api/schema/").json()["paths"]) > expected
    assert client.get("/api/schema/").status_code == 401


def test_each_example_has_its_shape(api):
    shapes = api.get("/api/schema/").json()["components"]["schemas"]
    for shape, example in EXAMPLES.items():
        jsonschema.validate(example, shapes[shape])


def test_schemathesis_finds_no_500_and_no_answer_outside_the_schema(on_sqlite, tmp_path):
    server = on_sqlite.serve("--demo", "--workers=2")
    in_the_demo = {"HLD_DATA_DIR": str(on_sqlite.data / "demo"), "DATABASE_URL": ""}
    token = on_sqlite.run("token", "create", "agent", "--write", **in_the_demo).stdout.strip()
    # The web layer is off in tests, and 503 is its documented answer to that.
    (tmp_path / "schemathesis.toml").write_text(
        '[[operations]]\ninclude-path = "/api/web/search/"\n'
        'checks.not_a_server_error.expected-statuses = ["2xx", "4xx", "503"]\n'
    )
    options = [f"--checks={','.join(CHECKS)}", f"--header=Authorization: Bearer {token}"]
    options += ["--seed=1", "--max-examples=15", "--phases=examples,fuzzing", "--no-color"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/schema/"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in on_sqlite.log.read_text()
