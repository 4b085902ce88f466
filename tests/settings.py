"""The real settings, cut off from the developer's own data, keys and network."""

import atexit
import os
import shutil
import tempfile

_folder = tempfile.mkdtemp(prefix="hldsearch-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)

for _name in list(os.environ):
    if _name.startswith(("HLD_", "BRAVE_", "MIND_")) and _name != "HLD_RIPGREP":
        del os.environ[_name]
os.environ |= {
    "HLD_DATA_DIR": _folder,
    "HLD_BRAVE_URL": "",
    "HLD_DUCKDUCKGO_URL": "",
    "DATABASE_URL": os.environ.get("TEST_DATABASE_URL", ""),
    "HLD_OPENSEARCH_URL": os.environ.get("TEST_OPENSEARCH_URL", ""),
    "NO_PROXY": "127.0.0.1,localhost",
    # NumPy's idle threads would spin in every child process.
    "OPENBLAS_NUM_THREADS": "1",
}
# Container images often set this, and every child process would then compile the project anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from hldsearch.settings import *  # noqa: E402, F403
from hldsearch.settings import DATABASES  # noqa: E402

if not os.environ["DATABASE_URL"]:
    # A file, because layers run on threads with connections of their own.
    DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
