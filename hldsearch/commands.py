"""Django's own command line, with the set-up done for you."""

import gc
import os
import sys
from typing import NoReturn

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import (
    CommandError,
    execute_from_command_line,
    get_commands,
    load_command_class,
)

from searchapp import __version__
from searchapp.management.relay import SETTINGS
from searchapp.runtime.defaults import data_folder
from searchapp.runtime.storage import storage_fault

# These manage the schema themselves, or must work while the database does not.
_WITHOUT_SET_UP = {"check", "help", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}
_ERROR = 2
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_FOR_THE_DEMO_TOO = {"HLD_RIPGREP", "HLD_OCR_LANGUAGES", "HLD_BRAVE_URL", "HLD_DUCKDUCKGO_URL"}
_NEVER_FOR_THE_DEMO = ("DATABASE_URL", "HLD_OPENSEARCH_URL", "MIND_API_URL", "HLD_PUBLIC_URL")


def run() -> None:
    """Run as `hldsearch`."""
    # Importing makes many objects that stay, which the collector would go through again and again.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    _start_django()
    command = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if command in ("-h", "--help"):
        print(_overview())
    elif command == "--version":
        print(__version__)
    elif command != "help" and command not in get_commands():
        _exit_with(f"there is no command {command!r}.\n\n{_overview()}")
    else:
        is_djangos = get_commands().get(command) != "searchapp"
        _execute(["hldsearch", *sys.argv[1:]], set_up=is_djangos and command not in _WITHOUT_SET_UP)


def manage() -> None:
    """Run as `manage.py`, which leaves the schema to `migrate` as in any Django project."""
    _start_django()
    _execute(sys.argv, set_up=False)


def _execute(arguments: list[str], *, set_up: bool) -> None:
    from searchapp.management.database import prepare_schema  # Needs the settings.

    try:
        if set_up:
            prepare_schema()
        execute_from_command_line(arguments)
    except CommandError as error:
        _exit_with(str(error))
    except Exception as error:
        if not (cause := storage_fault(error)):
            raise
        print(f"hldsearch: {cause} ({error})", file=sys.stderr)
        # Python would try again on exit to write what is left, and end with a status of its own.
        os._exit(_ERROR)


def _start_django() -> None:
    if sys.argv[1:2] == ["serve"] and "--demo" in sys.argv:
        _isolate_the_demo()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "hldsearch.settings")
    try:
        django.setup()
    except ImproperlyConfigured as error:
        _exit_with(str(error))


def _isolate_the_demo() -> None:
    """Anyone may read the demo, so no setting of a real installation may reach it."""
    folder = data_folder() / "demo"
    for name in os.environ.keys() - _FOR_THE_DEMO_TOO:
        if name.startswith(SETTINGS):
            del os.environ[name]
    # Empty, so that a `.env` that was copied to its folder cannot set them either.
    os.environ |= dict.fromkeys(_NEVER_FOR_THE_DEMO, "")
    os.environ |= {"HLD_DATA_DIR": str(folder), "HLD_DEMO": "on"}


def _exit_with(message: str) -> NoReturn:
    print(f"hldsearch: {message}", file=sys.stderr)
    sys.exit(_ERROR)


def _overview() -> str:
    names = sorted(name for name, app in get_commands().items() if app == "searchapp")
    rows = [f"  {name:<12}{load_command_class('searchapp', name).help}" for name in names]
    rest = "Other commands, such as createsuperuser, go to Django. `hldsearch help` lists them."
    return "\n".join(["usage: hldsearch COMMAND [--help]", "", *rows, "", rest])
