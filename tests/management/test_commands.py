import pytest


@pytest.mark.unmigrated
def test_search_files_and_read_work_from_the_first_command_on(hldsearch, folder):
    folder.write({"docs/a.md": "one\nuse --force\n", ".env": ""})
    hldsearch.run("collection", "add", "ops", folder.root)
    assert hldsearch.run("collection", "list").stdout == f"ops\t{folder.root}\n"
    assert hldsearch.run("search", "-v", "--limit=1", status=1).stdout == ""
    assert hldsearch.run("search", "--force").stdout == "ops/docs/a.md:2:use --force\n"
    assert hldsearch.run("search", "absent", status=1).stdout == ""
    assert "Unclosed" in hldsearch.run("search", "(", "--mode=regex", status=2).stderr
    assert hldsearch.run("files", "*.md").stdout == "ops/docs/a.md\n"
    assert hldsearch.run("files", "--skipped").stdout == "ops/.env\thidden\n"
    assert (
        hldsearch.run("read", "ops", "docs/a.md", "--line=2").stdout == "1: one\n2: use --force\n"
    )
    assert "no Source" in hldsearch.run("read", "ops", "b.md", status=2).stderr
    hldsearch.run("collection", "remove", "ops")
    assert "no collection" in hldsearch.run("search", "force", status=1).stderr


def test_json_is_what_the_api_answers(hldsearch, folder):
    folder.write({"a.md": "é one\né two"})
    server = hldsearch.serve(folder.root, "--public-read", HLD_INDEX="off")
    assert hldsearch.json("search", "é") == server.http.get("/api/search/?q=é").json()
    read = server.http.get("/api/sources/read/?collection=runbooks&path=a.md&line=1&context=0")
    assert hldsearch.json("read", "runbooks", "a.md", "--line=1", "--context=0") == read.json()


def test_tokens_are_created_listed_and_revoked(hldsearch):
    secret = hldsearch.run("token", "create", "agent", "--write").stdout
    assert len(secret.split()) == 1
    listed = hldsearch.run("token", "list").stdout
    assert listed.split()[:3] == ["1", "agent", "write"]
    assert secret.strip() not in listed
    hldsearch.run("token", "revoke", "1")
    assert "revoked" in hldsearch.run("token", "list").stdout
    assert "no token 9" in hldsearch.run("token", "revoke", "9", status=2).stderr


def test_check_names_a_missing_ripgrep_or_root_and_the_cure(hldsearch, folder):
    hldsearch.run("collection", "add", "ops", folder.root)
    hldsearch.run("check")
    folder.root.rmdir()
    report = hldsearch.run("check", status=1, HLD_RIPGREP="/nowhere/rg").stderr
    for words in ("/nowhere/rg", "apt install ripgrep", str(folder.root), "collection remove ops"):
        assert words in report


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HLD_PUBLIC_READ", "maybe"),
        ("HLD_DEFAULT_LAYERS", "disk"),
        ("HLD_PUBLIC_URL", "search.example"),
        ("DATABASE_URL", "mysql://x"),
        ("HLD_DATA_DIR", "/dev/null/data"),
    ],
)
def test_a_bad_setting_is_named(hldsearch, name, value):
    assert name in hldsearch.run("check", status=2, **{name: value}).stderr


@pytest.mark.parametrize("password", ["secret/rest", "a[secret]z"])
def test_a_database_url_that_cannot_be_parsed_is_named_but_not_quoted(hldsearch, password):
    url = f"postgres://me:{password}@127.0.0.1/notes"
    refusal = hldsearch.run("--version", status=2, DATABASE_URL=url).stderr
    assert "DATABASE_URL" in refusal
    assert "secret" not in refusal


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.libraries
def test_settings_come_from_a_file_in_the_data_folder(hldsearch, encoding):
    hldsearch.data.mkdir()
    (hldsearch.data / ".env").write_bytes("HLD_DEFAULT_LAYERS = notes \r\n".encode(encoding))
    assert list(hldsearch.json("search", "x", status=1)) == ["query", "notes"]


def test_the_data_folder_is_by_default_the_platforms_own(hldsearch, tmp_path):
    hldsearch.run("token", "list", HLD_DATA_DIR="", XDG_DATA_HOME=str(tmp_path / "share"))
    assert (tmp_path / "share/hldsearch/secret_key").exists()
