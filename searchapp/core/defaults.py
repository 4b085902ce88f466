"""Where data lives, and what a new collection leaves out, unless told otherwise."""

import os
from pathlib import Path

from platformdirs import user_data_path

# Dependency folders and private keys.
DEFAULT_EXCLUDE = (
    *(".git/", ".hg/", ".svn/"),
    *("node_modules/", "bower_components/", "venv/", ".venv/", "site-packages/"),
    *("__pycache__/", ".terraform/"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk"),
)


def data_folder() -> Path:
    configured = os.environ.get("HLD_DATA_DIR")
    return Path(configured).expanduser().absolute() if configured else user_data_path("hldsearch")
