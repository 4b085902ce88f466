"""Reading settings strictly, and preparing the data folder that holds them."""

import os
import re
import secrets
import ssl
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from searchapp.management.relay import COMMANDS
from searchapp.runtime.defaults import data_folder
from searchapp.runtime.settings_file import settings_in

_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
_POSTGRESQL_BACKEND = "searchapp.runtime.postgresql"


def open_data_folder() -> Path:
    """Load its `.env` file under the real environment, and make it if this process needs one."""
    folder = data_folder()
    try:
        _keep_private(folder / ".env")
        for name, value in settings_in(folder).items():
            os.environ.setdefault(name, value)
        if has_data():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(folder, error) from error
    # A `.env` file cannot move the folder that it was found in.
    os.environ["HLD_DATA_DIR"] = str(folder)
    return folder


def _keep_private(file: Path) -> None:
    """The folder may have been made by hand, and be open to others."""
    with suppress(OSError):
        if file.stat().st_mode & 0o077:
            file.chmod(0o600)


def has_data() -> bool:
    """A command that asks a remote server, or lints folders, needs no data folder or database."""
    is_for_a_collection = any(word.startswith("--collection") for word in sys.argv)
    return not server_url() and (sys.argv[1:2] != ["lint"] or is_for_a_collection)


def server_url() -> str:
    """Give the remote server, if there is one and the command being run is one that asks it."""
    if not {*sys.argv[1:2]} & {*COMMANDS, "lint"} and sys.argv[1:3] != ["notes", "add"]:
        return ""
    configured = url("HLD_SERVER_URL").rstrip("/")
    if "@" in urlsplit(configured).netloc or {"?", "#"} & set(configured):
        raise ImproperlyConfigured("HLD_SERVER_URL takes no user, query or fragment.")
    return configured


def _unusable(folder: Path, error: OSError) -> ImproperlyConfigured:
    return ImproperlyConfigured(
        f"The data folder {folder} cannot be used: {error.strerror}. "
        "Set HLD_DATA_DIR to a folder that this user may write to."
    )


def secret_key(folder: Path) -> str:
    if configured := text("HLD_SECRET_KEY"):
        return configured
    path = folder / "secret_key"
    try:
        if not path.exists():
            # Linked into place whole, so processes that start together agree on one key.
            with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
        return path.read_text().strip()
    except OSError as error:
        raise _unusable(folder, error) from error


def database(folder: Path) -> dict[str, Any]:
    persistent = {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
    if configured := text("DATABASE_URL"):
        try:
            if urlsplit(configured).scheme not in ("postgres", "postgresql"):
                raise ImproperlyConfigured("DATABASE_URL must start with postgres://, or be unset.")
            parsed: dict[str, Any] = environ.Env.db_url_config(configured, _POSTGRESQL_BACKEND)
        except ValueError:
            # The error may quote the password.
            advice = "Percent-encode its password, such as / as %2F."
            raise ImproperlyConfigured(f"DATABASE_URL is not a valid URL. {advice}") from None
        if not (find_spec("psycopg") and find_spec("psycopg_pool")):
            raise ImproperlyConfigured("PostgreSQL needs the `postgres` extra of hldsearch.")
        # Without a limit, /healthz would hang with a database that does not answer.
        # By the name, `restore` knows the sessions of other hosts.
        defaults = {"connect_timeout": 5, "fallback_application_name": "hldsearch"}
        return parsed | persistent | {"OPTIONS": defaults | parsed.get("OPTIONS", {})}
    options = {
        "init_command": "PRAGMA journal_mode=WAL",
        # A transaction that starts as a reader cannot wait its turn to become a writer.
        "transaction_mode": "IMMEDIATE",
        # For commands. A server gives up much sooner.
        "timeout": 900,
        # Each of a worker's threads keeps so many, compiled and with their last values.
        "cached_statements": 32,
    }
    name = folder / "db.sqlite3"
    # Made here, since SQLite would let others read it. Its journal takes the same mode.
    with suppress(OSError):
        name.touch(mode=0o600, exist_ok=False)
    _keep_private(name)
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": name, "OPTIONS": options, **persistent}


def check_opensearch() -> None:
    """Validate the OpenSearch settings, which the engine reads from the environment."""
    name = "HLD_OPENSEARCH_URL"
    nodes = [_whole_url(name, node) for node in words(name)]
    if not nodes:
        return
    if not find_spec("opensearchpy"):
        raise ImproperlyConfigured(f"{name} needs the `opensearch` extra of hldsearch.")
    if not re.fullmatch(r"([a-z0-9][a-z0-9-]{0,49})?", text("HLD_OPENSEARCH_PREFIX")):
        raise ImproperlyConfigured(
            "HLD_OPENSEARCH_PREFIX takes up to 50 lower-case letters, digits and inner hyphens."
        )
    if authority := text("HLD_OPENSEARCH_CA_FILE"):
        try:
            ssl.create_default_context(cafile=authority)
        except OSError as error:
            cause = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise ImproperlyConfigured(f"HLD_OPENSEARCH_CA_FILE cannot be used: {cause}.") from None


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, default).strip()


def words(name: str, default: str = "") -> list[str]:
    return (text(name) or default).replace(",", " ").split()


def header(name: str) -> str:
    """Give the key that a header has in `request.META`."""
    value = text(name)
    if not re.fullmatch(r"[A-Za-z0-9-]*", value):
        raise ImproperlyConfigured(f"{name} must be a header's name, such as X-Forwarded-User.")
    return value and f"HTTP_{value.upper().replace('-', '_')}"


def switch(name: str, *, default: bool = False) -> bool:
    value = text(name).lower()
    if value and value not in _ON + _OFF:
        raise ImproperlyConfigured(f"{name} must be on or off, not {value!r}.")
    return value in _ON if value else default


def number(name: str, default: int, *, least: int = 0) -> int:
    value = text(name) or str(default)
    if not value.isdecimal():
        raise ImproperlyConfigured(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ImproperlyConfigured(f"{name} must be at least {least}.")
    return int(value)


def networks(name: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(word, strict=False) for word in words(name)]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} must list addresses or networks: {error}.") from None


def url(name: str, default: str = "") -> str:
    return _whole_url(name, text(name, default))


def _whole_url(name: str, value: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(value)
        if not value or (parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
            return value
    raise ImproperlyConfigured(f"{name} must be a whole URL that starts with http:// or https://.")
