import os
import secrets
import socket
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import CommandParser
from django.db import transaction
from django.urls import reverse

from searchapp import demo
from searchapp.management.base import HLDCommand, fail
from searchapp.management.checks import problems
from searchapp.management.server import Listener, Server
from searchapp.models import SourceCollection
from searchapp.operations.registering import apply_declared, register
from searchapp.runtime.locks import database_lock
from searchapp.runtime.pooling import workers_allowed


class Command(HLDCommand):
    help = "Run the search page, the API and the admin."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "folders",
            nargs="*",
            metavar="FOLDER",
            help="a folder, or the URL of a git repository, to add as a collection",
        )
        parser.add_argument("--bind", default="127.0.0.1:8000", help="default: %(default)s")
        parser.add_argument(
            "--workers",
            type=int,
            default=min(max(os.cpu_count() or 0, 2), 4),
            help="server processes (default: %(default)s)",
        )
        parser.add_argument(
            "--public-read", action="store_true", help="let anyone search without signing in"
        )
        parser.add_argument(
            "--demo", action="store_true", help="serve sample data, from a data folder of its own"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["workers"] < 1:
            raise fail("--workers must be at least 1.")
        listener = Listener(options["bind"])
        if options["demo"]:
            _check_demo(listener, options["folders"])
        # Servers that start at the same moment take turns.
        with database_lock("migrate"):
            if options["demo"]:
                demo.install()
            if settings.HLD_COLLECTIONS:
                apply_declared()
            for folder in options["folders"]:
                register(folder)
            admin = self._make_admin(renew=options["demo"]) if settings.HLD_LOCAL_PASSWORDS else {}
        self.make_missing_clones()
        settings.HLD_PUBLIC_READ |= options["public_read"] or options["demo"]
        settings.ALLOWED_HOSTS.append(listener.host)
        if listener.address.is_unspecified:
            settings.ALLOWED_HOSTS.append(socket.gethostname())
        for problem in problems():
            self.remark(f"Warning: {problem.msg} {problem.hint or ''}")
        workers = workers_allowed(options["workers"])
        if workers < options["workers"]:
            self.remark(
                f"Warning: Starting {workers} of {options['workers']} workers, since "
                f"HLD_DATABASE_CONNECTIONS is {settings.HLD_DATABASE_CONNECTIONS}. Raise it."
            )
        server = Server(listener, workers)
        self._announce(listener.url, admin, is_demo=options["demo"])
        server.run()

    @transaction.atomic
    def _make_admin(self, *, renew: bool) -> dict[str, str]:
        """Make a local superuser if there is none, and give the banner's lines about it."""
        # The demo renews its password, which is not stored.
        admin = User.objects.filter(is_superuser=True, identity=None).order_by("id").first()
        if admin and not renew:
            return {}
        admin, password = admin or _new_superuser(), secrets.token_hex(10)
        admin.set_password(password)
        admin.save()
        file = settings.HLD_DATA_DIR / "admin_password"
        file.unlink(missing_ok=True)
        # A log is read by more than its owner.
        if self.stdout.isatty():
            return {"User": admin.username, "Password": password}
        file.touch(mode=0o600, exist_ok=False)
        file.write_text(f"{password}\n")
        return {"User": admin.username, "Password in": str(file)}

    def _announce(self, url: str, admin: dict[str, str], *, is_demo: bool) -> None:
        names = ", ".join(SourceCollection.objects.values_list("name", flat=True))
        lines = {
            "Collections": names or "none yet; sign in to add a repository",
            "Data folder": settings.HLD_DATA_DIR,
            "Access": "anyone may read" if settings.HLD_PUBLIC_READ else "sign-in required",
        }
        if settings.HLD_PUBLIC_URL:
            lines["Public URL"] = settings.HLD_PUBLIC_URL
        if settings.HLD_OIDC_ISSUER:
            callback = (settings.HLD_PUBLIC_URL or url) + reverse("oidc_authentication_callback")
            lines["Provider"] = f"{settings.HLD_OIDC_ISSUER}, with the redirect URI {callback}"
        if is_demo:
            lines["Try"] = f"{url}/?q={demo.QUERY}"
            lines["Or paste"] = demo.ALERT
        if admin:
            lines |= {"Admin": f"{settings.HLD_PUBLIC_URL or url}/admin/", **admin}
        banner = [f"HLD Search is running at {url}/"]
        banner += [f"  {name + ':':<13}{value}" for name, value in lines.items()]
        if admin and not is_demo:
            is_shown = "Password" in admin
            advice = "It is shown only once" if is_shown else "Delete that file once read"
            banner += [f"{advice}. `hldsearch changepassword {admin['User']}` sets another."]
        self.stdout.write("\n".join(banner))
        self.stdout.flush()


def _check_demo(listener: Listener, folders: list[str]) -> None:
    if not settings.HLD_DEMO:
        raise fail(
            "Start the demo with `hldsearch serve --demo`, which gives it its own data folder."
        )
    if not listener.address.is_loopback:
        raise fail("Anyone may read the demo, so it binds to loopback only, such as 127.0.0.1.")
    if folders:
        raise fail("Anyone may read the demo. Serve your own folders without --demo.")


def _new_superuser() -> User:
    """A user who is already called admin may own tokens, which must not gain any rights."""
    names = (f"admin{number or ''}" for number in count())
    name = next(name for name in names if not User.objects.filter(username=name).exists())
    return User(username=name, is_staff=True, is_superuser=True)
