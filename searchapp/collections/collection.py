"""A Source Collection, as this layer needs to know it."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from searchapp.collections.git.checkouts import RepositoryFolder
from searchapp.collections.git.clones import Clone
from searchapp.runtime.defaults import DEFAULT_EXCLUDE
from searchapp.runtime.errors import NotFound


@dataclass(frozen=True)
class Collection:
    name: str
    root: Path
    exclude: tuple[str, ...] = DEFAULT_EXCLUDE
    include_hidden: bool = False
    use_gitignore: bool = True
    data_folder: Path | None = None
    # Without it, nothing is watched and exact search scans.
    use_index: bool = True
    # Folders inside the root that belong to restricted collections. b"" is the root itself.
    withheld: frozenset[bytes] = frozenset()
    # The same for any checkout that lies deeper in the root.
    withheld_repositories: frozenset[RepositoryFolder] = frozenset()
    # Set if the root is ours to keep. Its submodules are empty folders.
    clone: Clone | None = None
    submodules: tuple[str, ...] = ()
    # Paths of a clone that the disk cannot hold.
    too_long: tuple[str, ...] = ()
    use_history: bool = field(default=True, compare=False)
    forge: str = field(default="", compare=False)
    site_url: str = field(default="", compare=False)
    follow_symlinks: bool = False
    skip_secrets: bool = True

    def root_fault(self) -> str | None:
        """Say why the root cannot be searched, in words that follow "the folder"."""
        try:
            os.scandir(self.root).close()
        except FileNotFoundError:
            error = self.clone and self.clone.state().error.rstrip(".")
            why = f" ({error})" if error else ""
            return f"has not been cloned yet{why}" if self.clone else "does not exist"
        except NotADirectoryError:
            return "is not a folder"
        except OSError as failure:
            return f"cannot be read ({failure.strerror})"
        if not os.access(self.root, os.X_OK):
            return "cannot be entered (Permission denied)"
        ours = None if self.clone else self.data_folder
        if ours and real_folder(self.root).startswith(real_folder(ours)):
            return "is inside the data folder, which is never searched"
        return None

    def require_root(self) -> None:
        if fault := self.root_fault():
            raise NotFound(f"The folder of {self.name} {fault}.")

    def data_folder_path(self) -> bytes | None:
        """Find the data folder's path inside the root, if it lies there."""
        if self.data_folder is None:
            return None
        root, data_folder = real_folder(self.root), real_folder(self.data_folder)
        return data_folder[len(root) : -1] if data_folder.startswith(root) else None

    def full_path(self, path: bytes) -> bytes:
        return self._prefix + path

    def status_of(self, path: bytes) -> os.stat_result:
        """For a path that the rule has admitted."""
        return os.stat(self._prefix + path, follow_symlinks=self.follow_symlinks)

    @cached_property
    def _prefix(self) -> bytes:
        return os.fsencode(self.root) + b"/"


def real_folder(folder: Path) -> bytes:
    """Resolve symlinks, and end in a slash so that a prefix means an ancestor."""
    return os.fsencode(os.path.realpath(folder)).rstrip(b"/") + b"/"
