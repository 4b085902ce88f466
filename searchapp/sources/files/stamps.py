"""A stamp: the size, times and inode of a file, which change whenever it does."""

import hashlib
import os
import time

# Some file systems count time in steps of two seconds, so a second write within one step can
# leave a stamp as it was.
STAMP_SECONDS = 2.0


def stamp_of(status: os.stat_result) -> int:
    facts = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return int.from_bytes(hashlib.blake2b(b"%d %d %d %d" % facts, digest_size=7).digest())


def lasting_stamp(status: os.stat_result) -> int | None:
    """Give None if the file changed so recently that it could change again under this stamp."""
    return stamp_of(status) if time.time() - status.st_ctime >= STAMP_SECONDS else None
