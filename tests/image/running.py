"""The built image, run as an engine would run it. `make test-image` builds it and runs these."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from tests.formats.making import pdf_file, with_a_scan
from tests.support.process import wait_until
from tests.support.repositories import Checkout

ROOT = Path(os.environ["IMAGE_ROOT"])
IMAGE = json.loads(Path(os.environ["IMAGE_JSON"]).read_text())["Docker"]["config"]
# Nothing can be written but the volume, /tmp and /dev/shm.
MOUNT = """
root=$1 volume=$2 keys=$3; shift 3
mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount --bind "$volume" "$root/data"
mount --bind -o ro "$keys" "$root/home/hldsearch/.ssh"
mount --rbind /dev "$root/dev"
mount -t tmpfs tmpfs "$root/dev/shm"
mount -t tmpfs tmpfs "$root/tmp"
mount -t proc proc "$root/proc"
exec "$@"
"""


def children(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in files for child in file.read_text().split()]


class Container(ExitStack):
    def __init__(self, folder, *arguments, user=IMAGE["User"], **settings):
        super().__init__()
        volume = folder / "volume"
        if not volume.exists():
            subprocess.run(["cp", "--archive", ROOT / "data", volume], check=True)
        (folder / "keys").mkdir(exist_ok=True)
        given = [f"{name}={value}" for name, value in settings.items()]
        self._env = ["env", "-i", *IMAGE["Env"], "HLD_BRAVE_URL=", "HLD_DUCKDUCKGO_URL=", *given]
        self._chroot = [shutil.which("chroot"), f"--userspec={user}", "--groups=", ROOT]
        apart = ["unshare", "--mount", "--pid", "--fork"]
        mounted = ["sh", "-ec", MOUNT, "-", ROOT, volume, folder / "keys"]
        command = [*apart, *mounted, *self._env, *self._chroot, *IMAGE["Entrypoint"], *arguments]
        self._process = self.enter_context(subprocess.Popen(command))
        (self.pid,) = wait_until(lambda: children(self._process.pid))
        self.callback(self._kill)
        self.http = self.enter_context(
            httpx.Client(base_url="http://localhost:8000", trust_env=False, timeout=60)
        )

    def _kill(self):
        if self._process.poll() is None:
            os.kill(self.pid, signal.SIGKILL)

    def is_ready(self):
        assert self._process.poll() is None
        with suppress(httpx.ConnectError):
            return self.http.get("/readyz", headers={"Host": "10.42.0.7:8000"}).is_success

    def run(self, *command):
        enter = ["nsenter", f"--target={self.pid}", "--mount", "--pid"]
        return subprocess.check_output([*enter, *self._env, *self._chroot, *command], text=True)

    def stop(self):
        os.kill(self.pid, signal.SIGTERM)
        # As long as `docker stop` waits.
        return self._process.wait(10)

    def sign_in(self):
        password = self.run("cat", "/data/hldsearch/admin_password").strip()
        # As behind `--publish 9000:8000`.
        self.http.headers.update({"Host": "localhost:9000", "Origin": "http://localhost:9000"})
        token = self.http.get("/login/").cookies["csrftoken"]
        form = {"username": "admin", "password": password, "csrfmiddlewaretoken": token}
        assert self.http.post("/login/", data=form).status_code == 302

    def found(self, query):
        return self.http.get("/api/search/", params={"q": query, "mode": "ranked"}).text


@pytest.fixture
def remote(tmp_path):
    checkout = Checkout(tmp_path / "runbooks")
    scan = with_a_scan(pdf_file("Drill"), "Replace the turbine")
    checkout.commit({"disk.md": "# Disk full\n\nRotate the logs.\n", "drill.pdf": scan})
    return checkout


@pytest.fixture
def ssh_url(tmp_path, remote):
    """An sshd that only serves that repository, to the key in `keys`."""
    (tmp_path / "keys").mkdir()
    key = tmp_path / "keys/id_ed25519"
    for file in (key, tmp_path / "host_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file], check=True)
    allowed = f'restrict,command="git-upload-pack {remote.root}" {Path(f"{key}.pub").read_text()}'
    (tmp_path / "allowed").write_text(allowed)
    Path("/run/sshd").mkdir(exist_ok=True)
    options = [f"AuthorizedKeysFile={tmp_path}/allowed", f"HostKey={tmp_path}/host_key"]
    options += ["ListenAddress=127.0.0.1:2222", "StrictModes=no", "PidFile=none"]
    command = [shutil.which("sshd"), "-De", "-f", os.devnull, *(f"-o{o}" for o in options)]
    with subprocess.Popen(command) as sshd:
        yield "ssh://root@127.0.0.1:2222/runbooks.git"
        sshd.terminate()


@pytest.mark.parametrize("user", [IMAGE["User"], "54321:54321"])
def test_one_run_with_a_git_url_serves_it(tmp_path, ssh_url, user):
    os.chown(tmp_path / "keys/id_ed25519", int(user.partition(":")[0]), -1)
    with Container(tmp_path, ssh_url, user=user) as container:
        wait_until(container.is_ready)
        assert container.run("id", "-u").strip() != "0"
        container.run(*IMAGE["Healthcheck"]["Test"][1:])
        container.run("hldsearch", "check")
        container.run("python3", "-c", "import opensearchpy, psycopg, psycopg_pool")
        assert container.http.get("/api/search/?q=logs").status_code == 401
        container.sign_in()
        assert "disk.md" in container.found("how do I rotate logs?")
        wait_until(lambda: "Replace the turbine" in container.found("turbine"))
        assert "<mark>" in container.http.get("/?q=logs").text
        assert container.http.get("/static/hldsearch/site.css").is_success
        assert "ssh-ed25519" in container.run("cat", "/data/hldsearch/clones/known_hosts")

        orphan = container.run("sh", "-c", "sh -c 'sleep 0.1 & echo $!'").strip()
        wait_until(lambda: orphan not in container.run("ls", "/proc").split())
        assert container.stop() == 0

    # It starts again from its volume, while the remote refuses it.
    (tmp_path / "allowed").write_text("")
    with Container(tmp_path, ssh_url, user=user) as container:
        wait_until(container.is_ready)
        container.sign_in()
        assert "disk.md" in container.found("logs")


def test_a_file_of_collections_is_served_though_one_was_never_cloned(tmp_path, ssh_url):
    os.chown(tmp_path / "keys/id_ed25519", int(IMAGE["User"].partition(":")[0]), -1)
    sample = Path("deploy/collections.yaml").read_text()
    text = sample.replace("https://git.example.com/acme/runbooks.git", ssh_url)
    down = "  down:\n    url: file:///missing.git\nopen: [down, "
    (tmp_path / "keys/collections.yaml").write_text(text.replace("open: [", down))
    with Container(tmp_path, HLD_COLLECTIONS="/home/hldsearch/.ssh/collections.yaml") as container:
        wait_until(container.is_ready)
        container.sign_in()
        answer = container.found("logs")
        assert "disk.md" in answer
        assert "missing_root" in answer


def test_sigterm_ends_a_start_that_waits_for_a_remote(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/runbooks.git"
        with Container(tmp_path, url) as container, silent.accept()[0]:
            assert container.stop() == 128 + signal.SIGTERM
