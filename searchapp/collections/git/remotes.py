"""The address of a repository: which are allowed, how git gets in, and where its pages are."""

import hashlib
import ipaddress
import math
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

from searchapp.collections.git.running import GitError
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput

_HOST = r"(?P<host>\w[\w.-]*|\[[0-9a-fA-F:]+\])"
_URL = re.compile(
    rf"(?P<scheme>https?|ssh)://(?:(?P<user>[^/]*)@)?{_HOST}(?P<port>:\d+)?/(?P<path>.+)", re.ASCII
)
_SCP_STYLE = re.compile(rf"(?P<user>\w[\w.-]*)@{_HOST}:(?P<path>[^-].*)", re.ASCII)
_KINDS = "https://, ssh://, git@host:path, file:// or the path of a bare repository"
_EDITING = {"github": "edit", "gitlab": "-/edit", "gitea": "_edit"}
_FORGE_BY_HOST = {**{forge: forge for forge in _EDITING}, "forgejo": "gitea", "codeberg": "gitea"}
_WIKI_PAGES = b".md .markdown .adoc .asciidoc .org .rdoc .rst .textile .mediawiki .creole".split()
# The shell prints these itself, so they are on no command line.
_CREDENTIAL_HELPER = (
    '!f() { printf "username=%s\\npassword=%s\\n" "$HLD_GIT_USER" "$HLD_GIT_PASSWORD"; }; f'
)
# An operator's own way to reach a server. Any other could redirect git, or trace a password.
_GIT_VARIABLES_KEPT = ("GIT_SSL_", "GIT_SSH_", "GIT_CONFIG_", "GIT_EXEC_PATH")
_ERROR_CHARACTERS = 500


class Address(NamedTuple):
    scheme: str
    host: str
    port: str
    path: str
    user: str | None = None

    @property
    def repository(self) -> tuple[str, str]:
        """The same for the usual ways to write one repository."""
        path = os.path.realpath(self.path) if self.scheme == "file" else self.path.lower()
        return self.host.lower(), path.strip("/").removesuffix(".git").rstrip("/")

    @property
    def web_host(self) -> str:
        """Forges have a name of their own for ssh, as on port 443."""
        return re.sub(r"^(?:alt)?ssh\.", "", self.host) if self.scheme == "ssh" else self.host

    @property
    def site(self) -> str:
        scheme, port = ("https", "") if self.scheme == "ssh" else (self.scheme, self.port)
        return f"{scheme}://{self.web_host}{port}"


def address_of(url: str) -> Address | None:
    url = re.sub("^file://localhost/", "file:///", url)
    if url.startswith(("/", "file:///")):
        return Address("file", "", "", url if url[0] == "/" else unquote(url[len("file://") :]))
    if not (found := _URL.fullmatch(url) or _SCP_STYLE.fullmatch(url)):
        return None
    parts = {"scheme": "ssh", "port": "", **{n: v for n, v in found.groupdict().items() if v}}
    return Address(**parts)


def is_a_url(text: str) -> bool:
    """Tell it from a folder of documents. It may still be one that is not allowed."""
    if os.path.isdir(folder := os.path.expanduser(text)):
        return all(os.path.exists(f"{folder}/{part}") for part in ("HEAD", "objects", "refs"))
    return bool(re.match(r"\w+(://|::)|[^/]+@[^/]+:", text))


def checked_url(text: str) -> str:
    """No message repeats the text, which may hold a password."""
    if os.path.isdir(folder := os.path.expanduser(text)):
        text = os.path.abspath(folder)
    address = address_of(text) if text.isprintable() else None
    if not address:
        raise InvalidInput("url", f"A repository's URL is {_KINDS}.")
    if may_hold_a_secret(text):
        raise InvalidInput(
            "url",
            "A URL is stored and shown, so it may hold no password or token. Put "
            "USER:PASSWORD, or a token, in an environment variable, and name that.",
        )
    if address.scheme == "http" and not _is_loopback(address.host):
        raise InvalidInput("url", "Plain http is for loopback only. Use https.")
    return text


def without_user(url: str) -> str:
    """Azure DevOps and Bitbucket put a name before the host. It could also be a token."""
    return re.sub(r"^(https?://)[^/:@]+@", r"\1", url)


def may_hold_a_secret(url: str) -> bool:
    """Tokens stand in a web URL as its user too, or as a parameter. An ssh user is only a name."""
    if not (address := address_of(url)):
        return "@" in url or "?" in url
    if address.scheme.startswith("http"):
        return bool(address.user or re.search("[?#@]", address.path))
    return bool(address.user and not re.fullmatch(r"\w[\w.-]*", address.user))


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host == "localhost"


def forge_of(url: str) -> str:
    """Give the software that a host runs, if its name tells."""
    host = address.host.lower() if (address := address_of(url)) else ""
    return next((forge for word, forge in _FORGE_BY_HOST.items() if word in host), "")


def edit_url(url: str, branch: str, path: bytes, forge: str = "") -> str | None:
    address, forge = address_of(url), forge or forge_of(url)
    if not (address and address.host and branch and forge in _EDITING):
        return None
    project = quote(re.split("[?#]", address.path)[0].strip("/").removesuffix(".git"), "/%")
    if project.endswith(".wiki"):
        page = _wiki_editor(forge, project.removesuffix(".wiki"), path)
        return page and f"{address.site}/{page}"
    return f"{address.site}/{project}/{_EDITING[forge]}/{quote(branch)}/{quote(path)}"


def _wiki_editor(forge: str, project: str, path: bytes) -> str | None:
    """A wiki is edited by page, and an attachment is none."""
    page, ending = os.path.splitext(path)
    if ending.lower() not in _WIKI_PAGES:
        return None
    if forge == "gitea":
        # It keeps its file names escaped, and has no pages in folders.
        is_a_page = ending == b".md" and b"/" not in page
        return f"{project}/wiki/{quote_plus(page, '%')}?action=_edit" if is_a_page else None
    slug = quote(page.replace(b" ", b"-"))
    if forge == "github":
        return f"{project}/wiki/{os.path.basename(slug)}/_edit"
    owner = project if "/" in project else f"groups/{project}"
    return f"{owner}/-/wikis/{slug}/edit"


@dataclass(frozen=True)
class Remote:
    """What a collection takes from where. An empty `branch` is the remote's default one."""

    url: str
    branch: str = ""
    folder: str = ""
    credential_variable: str = ""
    ssh_key: str = ""

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.url, self.branch, self.folder)).encode()).hexdigest()[:12]


class Access:
    """The options and the environment with which git reaches one remote."""

    def __init__(self, remote: Remote, variables: Mapping[str, str], known_hosts: Path) -> None:
        # Checked anew, since a row can also come from a backup or a shell.
        address = address_of(checked_url(remote.url))
        assert address
        # So that git also gives up by itself, if we are killed while a remote hangs.
        silence = f"http.lowSpeedTime={math.ceil(limits.SILENT_REMOTE_SECONDS) + 10}"
        self.options = ["-c", "http.lowSpeedLimit=1", "-c", silence]
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_GIT_VARIABLES_KEPT)
        }
        self.environment |= {"GIT_ALLOW_PROTOCOL": address.scheme, "GIT_ASKPASS": ""}
        self._hidden = {remote.url.rstrip("/"): "the remote", address.path: "the remote"}
        if address.scheme == "ssh":
            self.environment["GIT_SSH_COMMAND"] = _ssh_command(remote.ssh_key, known_hosts)
        elif remote.credential_variable:
            secret = variables.get(remote.credential_variable, "").strip()
            if not secret:
                raise GitError(f"The variable {remote.credential_variable} is not set.")
            if ":" not in secret:
                secret = f"{_user_for_a_token(address.host, secret)}:{secret}"
            user, password = secret.split(":", 1)
            self.environment |= {"HLD_GIT_USER": user, "HLD_GIT_PASSWORD": password}
            self._hidden |= {password or user: "[hidden]"}
            # For this site alone, so that a redirect cannot carry them elsewhere.
            self.options += ["-c", f"credential.{address.site}.helper={_CREDENTIAL_HELPER}"]

    def for_readers(self, error: Exception) -> str:
        """A server may echo a password, and where a repository lives is no reader's business."""
        message = re.sub(
            r"could not read Username for .*",
            "The remote asks for credentials. Name the variable that holds them.",
            str(error),
        )
        for text, stand_in in sorted(self._hidden.items(), key=lambda pair: -len(pair[0])):
            message = re.sub(rf"'{re.escape(text)}/?'|{re.escape(text)}", stand_in, message)
        return "".join(filter(str.isprintable, message))[:_ERROR_CHARACTERS]


def _user_for_a_token(host: str, token: str) -> str:
    """Bitbucket has one name for an account's API token and one for the rest. Others take any."""
    if "bitbucket" not in host.lower():
        return "oauth2"
    return "x-bitbucket-api-token-auth" if token.startswith("ATATT") else "x-token-auth"


def _ssh_command(key: str, known_hosts: Path) -> str:
    """A host's key is trusted at first sight, so that a new server needs no preparing."""
    options = [
        "BatchMode=yes",
        "ConnectTimeout=30",
        "ServerAliveInterval=15",
        "StrictHostKeyChecking=accept-new",
        f'UserKnownHostsFile="{known_hosts}" ~/.ssh/known_hosts',
    ]
    arguments = [f"-o{option}" for option in options]
    arguments += ["-oIdentitiesOnly=yes", "-i", key] if key else []
    return f"{os.environ.get('GIT_SSH_COMMAND') or 'ssh'} {shlex.join(arguments)}"
