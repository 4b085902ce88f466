"""Whether the kernel hears of every change under a folder."""

import os
import re
import select
from collections.abc import Iterator
from pathlib import Path

from searchapp.sources.collection import real_folder
from searchapp.sources.files.rule import SourceRule

# Any other file system may be changed by another host, or by a FUSE server.
_LOCAL = {
    *(b"bcachefs", b"btrfs", b"erofs", b"ext2", b"ext3", b"ext4", b"f2fs", b"jfs", b"overlay"),
    *(b"ramfs", b"rootfs", b"squashfs", b"tmpfs", b"xfs", b"zfs"),
}


class MountTable:
    def __init__(self) -> None:
        self._file = open("/proc/self/mountinfo", "rb", buffering=0)  # noqa: SIM115
        self._changes = select.poll()
        self._changes.register(self._file, select.POLLPRI)

    def close(self) -> None:
        self._file.close()

    def has_changed(self) -> bool:
        """Tell whether anything was mounted or unmounted since the last call."""
        return bool(self._changes.poll(0))

    def why_events_are_missed(self, rule: SourceRule) -> str | None:
        root = real_folder(rule.collection.root)
        holder, holder_kind = b"", b"unknown"
        for point, kind in self._mounts():
            if root.startswith(point):
                if len(point) >= len(holder):
                    holder, holder_kind = point, kind
            elif point.startswith(root):
                inside = point[len(root) : -1]
                if not rule.skip_by_path(inside, is_folder=os.path.isdir(point)):
                    # It may be a single file, or a second way to a folder that has one watch.
                    return f"{os.fsdecode(inside)} is a mount, whose changes may go unannounced."
        if holder_kind not in _LOCAL:
            return f"Its file system ({holder_kind.decode()}) may change unannounced."
        return None

    def inside(self, root: Path) -> list[tuple[bytes, bytes]]:
        real = real_folder(root)
        return [mount for mount in self._mounts() if mount[0].startswith(real)]

    def _mounts(self) -> Iterator[tuple[bytes, bytes]]:
        self._file.seek(0)
        for line in self._file.readall().splitlines():
            fields = line.split(b" ")
            point = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), fields[4])
            yield point.rstrip(b"/") + b"/", fields[fields.index(b"-", 6) + 1]
