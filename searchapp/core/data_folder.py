"""Where the database, the secret key and the indexes live."""

import os
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    configured = os.environ.get("HLD_DATA_DIR")
    return Path(configured).expanduser().absolute() if configured else user_data_path("hldsearch")
