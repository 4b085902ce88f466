"""A file that is a credential is no Source, at any door. One that shows a credential is."""

import json
import os

import pytest

from searchapp.models import SourceCollection
from searchapp.operations.registering import add_collection
from searchapp.runtime.errors import NotFound
from searchapp.sources.index import freshness
from tests.support.index import AlwaysIndexedFolder, index
from tests.support.repositories import Checkout

BODY = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAAB"
KEY = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{BODY}\nQ==\n-----END OPENSSH PRIVATE KEY-----\n"
CERTIFICATE = f"-----BEGIN CERTIFICATE-----\n{BODY}\n-----END CERTIFICATE-----\n"
CLUSTER = f"- cluster:\n    certificate-authority-data: {BODY * 30}\n  name: live\n"
USERS = "kind: Config\nusers:\n- name: admin\n  user:\n    {}\n"
KUBECONFIG = f"apiVersion: v1\nclusters:\n{CLUSTER}" + USERS.format(f"client-key-data: {BODY}")
ACCOUNT = json.dumps({"type": "service_account", "private_key": KEY}, indent=2)
SECRET = f"apiVersion: v1\nkind: Secret\ndata:\n  password: {BODY}\n"
SETTINGS = f"DB_HOST=db\nexport DB_PASSWORD={BODY}\n"

CREDENTIALS = {
    "deploy_key": KEY,
    "id_rsa.bak": KEY.replace("\n", "\r\n"),
    "SERVER.PEM": f"Our chain\nand its key\n{CERTIFICATE}{KEY}",
    "bundle": f"Bag Attributes\n    localKeyID: 01 00\nsubject=CN = a\n{CERTIFICATE}{KEY}",
    "labelled.txt": f"For the build server:\n{KEY}".encode("utf-16"),
    "old-mac": KEY.replace("\n", "\r"),
    "cut-short": KEY[:70],
    "key.md": KEY,
    "key.pdf": KEY,
    "putty": f"PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\nPrivate-Lines: 1\n{BODY}\n",
    "age.txt": f"# created: today\nAGE-SECRET-KEY-1{BODY.upper()}\n",
    "service-account/token": f"eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhZGEifQ.{BODY}",
    "terraform.tfstate.1700000000.backup": BODY,
    "state.json": json.dumps({"terraform_version": "1.9.0", "lineage": BODY}),
    "live.auto.tfvars": "region = 1",
    "Production.ENV": "A=1",
    "production.env.old": "A=1",
    ".env.local": "A=1",
    ".pgpass": "db:5432:*:app:hunter2",
    "variables": SETTINGS,
    "aws/credentials": f"[default]\nregion = eu\naws_secret_access_key = {BODY}\n",
    "aligned": f"[saml]\nregion                = eu\naws_secret_access_key = {BODY}\n",
    "role.json": json.dumps({"SecretAccessKey": BODY}, separators=(",", " : ")),
    "powershell.json": json.dumps({"clientSecret": BODY}, separators=(",", ":  ")),
    "admin.conf": KUBECONFIG,
    "ten-clusters": KUBECONFIG.replace(CLUSTER, CLUSTER * 10),
    "fifty-clusters": KUBECONFIG.replace(CLUSTER, CLUSTER * 50),
    "robot.json": ACCOUNT.encode("utf-8-sig"),
    "docker.json": json.dumps({"auths": {"registry": {"auth": BODY}}}),
    "db.yaml": SECRET,
}
SOURCES = {
    "rotate.md": f"# Rotating\n\n```\n{KEY}```\n",
    "rotate.txt": f"Make a new key, which looks like this:\n{KEY}Then restart sshd.\n",
    "mention.txt": "It starts with -----BEGIN RSA PRIVATE KEY----- and is long.\n",
    "access.txt": f"Save this as your config:\n{KUBECONFIG}",
    "account.md": ACCOUNT.join(["```json\n", "\n```\n"]),
    "terraform.tfvars.md": "Set the region.",
    ".env.example": SETTINGS,
    "sample.env": SETTINGS,
    "terraform.tfvars.example": "region = 1",
    "robot.example.json": ACCOUNT,
    "production.env/README": "A folder is no credential.",
    "ca.crt": CERTIFICATE,
    "id_rsa.pub": f"ssh-ed25519 {BODY} ada@host\n",
    "sso-kubeconfig": f"clusters:\n{CLUSTER}" + USERS.format("exec: {command: login}"),
    "chart.yaml": SECRET.replace(BODY, "{{ .Values.password }}"),
    "app.yaml": f"{SECRET}---\nkind: Deployment\n",
    "app.ini": "".join(f"size_{n} = 1\n" for n in range(9)) + "password = hunter2\n",
    "app.json": json.dumps(dict.fromkeys([*range(60), "auth"], BODY), separators=(",", " : ")),
    "login.sh": "#!/bin/sh\nTOKEN=$(vault read token)\n",
    "empty": "",
}


def test_credentials_are_skipped_and_texts_about_them_are_not(tmp_path, hasty):
    folder = AlwaysIndexedFolder(tmp_path / "runbooks").write(CREDENTIALS | SOURCES)
    folder.options["include_hidden"] = True
    assert folder.skipped() == dict.fromkeys(CREDENTIALS, "secret")
    assert set(folder.listed()) == set(SOURCES)
    showing = {name for name, text in SOURCES.items() if BODY in text}
    assert set(folder.paths_holding(BODY)) == showing
    assert set(folder.paths_holding("b3Bl.+", mode="regex")) == showing
    assert set(folder.best(BODY)) == showing
    for name in CREDENTIALS:
        with pytest.raises(NotFound, match="looks like a credential"):
            folder.read(name)


def test_the_switch_overrules_what_an_index_holds(indexed):
    indexed.write({"deploy_key": KEY, "live.env": SETTINGS})
    for skip_secrets in (False, True, False):
        indexed.options["skip_secrets"] = skip_secrets
        expected = set() if skip_secrets else {"deploy_key", "live.env"}
        # First as a command with no server, before and after indexing, and then as a server.
        for step in (lambda: None, lambda: index(indexed.collection), indexed.start):
            step()
            assert set(indexed.paths_holding(BODY)) == expected
            assert {hit.source_path for hit in indexed.ask(BODY).results} == expected
        assert set(indexed.settled().listed()) == expected
        freshness.stop()


def test_a_source_that_becomes_a_credential_is_gone_at_once(indexed):
    indexed.write({"deploy_key": f"To do: {BODY}"}).start().settled().write({"deploy_key": KEY})
    assert indexed.lines(BODY) == indexed.best(BODY) == []


@pytest.mark.parametrize(
    "address",
    ["key.png?view=picture", "key.pdf?view=original", "key.pdf", "key.png?view=history"],
)
def test_no_page_gives_a_credential(client, alice, runbooks, address):
    client.force_login(alice)
    runbooks.write({"key.png": KEY, "key.pdf": KEY})
    assert client.get(f"/sources/runbooks/{address}").status_code == 404
    SourceCollection.objects.update(skip_secrets=False)
    response = client.get(f"/sources/runbooks/{address}")
    assert response.status_code == 200
    assert "history" in address or BODY.encode() in response.getvalue()


@pytest.mark.parametrize("name", ["deploy_key", "live.env"])
def test_the_past_gives_no_credential(client, api, alice, db, tmp_path, name):
    client.force_login(alice)
    origin = Checkout(tmp_path / "runbooks")
    origin.commit({name: KEY})
    origin.options["skip_secrets"] = False
    citation = origin.read(name).citation
    add_collection("runbooks", os.fspath(origin.root))

    def shown():
        verdict = api.post("/api/citations/verify/", {"citations": [citation]}, "application/json")
        history = client.get(f"/sources/runbooks/{name}?view=history")
        assert verdict.status_code == 200
        return (verdict.content + history.content).decode()

    assert "OPENSSH" not in shown()
    origin.commit({name: "It is in the vault now.\n"})
    assert "OPENSSH" not in shown()
    SourceCollection.objects.update(skip_secrets=False)
    assert "OPENSSH" in shown()
