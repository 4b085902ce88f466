"""The thread that rechecks users, so that no request waits for the provider."""

import logging
import os
import threading
import time
from functools import cache
from typing import Any

from django.conf import settings
from django.db import connections

logger = logging.getLogger(__name__)

_ROUNDS_IN_THE_BOUND = 30


def keep_rechecking(**_: Any) -> None:
    if settings.HLD_OIDC_ISSUER:
        _start(os.getpid())


@cache
def _start(process: int) -> None:
    """Once in each process, since a fork does not inherit threads."""
    threading.Thread(target=_run, name="rechecks", daemon=True).start()


def _run() -> None:
    from searchapp.services.sso.grants import recheck_those_due  # Slow to import.

    while True:
        try:
            recheck_those_due()
        except Exception:
            logger.exception("Users could not be rechecked. This is tried again.")
        finally:
            connections.close_all()
        time.sleep(settings.HLD_OIDC_RECHECK_SECONDS / _ROUNDS_IN_THE_BOUND)
