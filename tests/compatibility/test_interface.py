"""Every name that a release offered is still offered. The lists come from the release itself."""

import re
import sys
from pathlib import Path

from tests.compatibility import asking, material
from tests.compatibility.compare import lost, lost_inputs, lost_parameters, outline, refuse
from tests.compatibility.program import Program


def test_commands_and_flags(offered):
    old, new = (each["flags"] for each in offered)
    assert {"search --glob", "notes export <1>", "createsuperuser"} <= old.keys()
    refuse(lost_inputs(old, new))


def test_settings_are_read_and_keep_their_defaults(release, offered):
    old, new = offered
    documented = set(re.findall(r"`([A-Z]+_[A-Z_]+)`", release.manual)) & set(old["variables"])
    assert {"HLD_RIPGREP", "DATABASE_URL"} <= documented
    refuse(f"{name} is not read" for name in documented - set(new["variables"]))
    refuse(lost(old["settings"], new["settings"]))


def test_a_settings_file_means_the_same(release, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/.env").write_text(material.DOT_ENV)
    pythons = release.python, Path(sys.executable)
    refuse(lost(*(Program(python, tmp_path / "data").probe(settings=[]) for python in pythons)))


def test_routes_answer_to_an_old_session(release, upgraded):
    # A 404 shows only that the value made up for the route names nothing.
    old = {address: status for address, status in release.statuses.items() if status != 404}
    # Only the admin's own buttons posted to these, and no manual named them.
    old = {a: status for a, status in old.items() if not re.fullmatch("/admin/.*/(copy|undo)/", a)}
    assert old["/admin/"] == old["/items/fleet_notes/7"] == 200
    refuse(lost(old, asking.statuses(upgraded.http, old, release.session)))


def _operations(document):
    inputs, outputs = {}, {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            at = f"{method.upper()} {re.sub(r'{.*?}', 'ID', path)}"
            inputs[at] = {}
            for parameter in operation.get("parameters", ()):
                if parameter["in"] != "path":
                    name = f"{at} {parameter['name']}"
                    inputs |= outline(parameter["schema"], document, name)
                    inputs[name]["required"] = parameter.get("required", False)
            inputs |= _body(operation.get("requestBody", {}), document, f"{at} body")
            for status, response in operation["responses"].items():
                outputs |= _body(response, document, f"{at} {status}")
    return inputs, outputs


def _body(message, document, at):
    schema = message.get("content", {}).get("application/json", {}).get("schema")
    return outline(schema, document, at) if schema else {}


def _arguments(tools):
    schemas = [outline(tool["inputSchema"], tool["inputSchema"], tool["name"]) for tool in tools]
    return {name: row for schema in schemas for name, row in schema.items()}


def _lost_from_schemas(old, new):
    yield from lost_inputs(old[0], new[0])
    yield from (f"{field} is gone from the answer" for field in old[1] if field not in new[1])


def test_api_parameters_and_answer_fields(release, upgraded):
    old, new = (_operations(each.documents["openapi"]) for each in (release, upgraded))
    assert old[0]["GET /api/sources/search/ limit"]["default"] == 20
    assert "GET /api/search/ 200 sources results [] citation" in old[1]
    refuse(_lost_from_schemas(old, new))


def test_mcp_tools_and_arguments(release, upgraded):
    """Their answers are the API's, and test_data.py compares those of real calls."""
    old, new = (_arguments(each.documents["tools"]) for each in (release, upgraded))
    assert old["search query"]["required"]
    assert old["web_search query"]["required"]
    refuse(lost_inputs(old, new))


def _lost_names(old, new):
    for name, was in old.items():
        if name not in new:
            yield f"{name} is gone"
            continue
        yield from lost({k: v for k, v in was.items() if k != "signatures"}, new[name], name)
        for member, signature in was.get("signatures", {}).items():
            now = new[name].get("signatures", {}).get(member, [])
            yield from lost_parameters(signature, now, f"{name} {member}")


def test_python_names_and_signatures(offered):
    refuse(_lost_names(*(each["names"] for each in offered)))


def test_python_functions_answer_the_same(offered):
    refuse(lost(*(each["functions"] for each in offered)))


def test_the_provider_in_the_manual_works(offered):
    old, new = (each["provider"] for each in offered)
    assert new["failover"]["body"]["coverage"]["strategy"] == "wiki"
    assert old["failover"]["body"]["results"]
    refuse(lost(old, new))
