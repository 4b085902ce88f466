"""One host's copy of a repository, and the record of its pulls that all its processes share."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from searchapp.collections.git.remotes import Remote


class CloneState(NamedTuple):
    """Times are seconds since 1970. `pulled_at` is when the last good pull began."""

    revision: str = ""
    branch: str = ""
    submodules: tuple[str, ...] = ()
    too_long: tuple[str, ...] = ()
    pulled_at: float = 0
    tried_at: float = 0
    seconds_taken: float = 0
    error: str = ""
    # What had been announced when the last pull, and the last good one, began.
    tried_for: str = ""
    pulled_for: str = ""
    # Set before the first file is touched, and cleared after the last. A killed pull leaves it.
    changing_since: float = 0
    checkouts: int = 0


@dataclass(frozen=True)
class Clone:
    """`announced` is the revision that any host pulled last."""

    folder: Path
    remote: Remote = field(compare=False)
    announced: str = field(default="", compare=False, repr=False)
    seconds_between_pulls: int = field(default=0, compare=False)

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def git_folder(self) -> Path:
        return self.folder / "git"

    def state(self) -> CloneState:
        with suppress(OSError, ValueError, TypeError), open(f"{self.folder}/state", "rb") as file:
            state = CloneState(**json.loads(file.read()))
            return state._replace(
                submodules=tuple(state.submodules), too_long=tuple(state.too_long)
            )
        return CloneState()

    def save(self, state: CloneState) -> CloneState:
        """Call this only while holding the pull's lock."""
        draft = self.folder / "state.draft"
        draft.write_text(json.dumps(state._asdict()))
        draft.replace(self.folder / "state")
        return state

    def is_behind(self, state: CloneState) -> bool:
        return self.announced not in ("", state.revision, state.pulled_for)

    def is_whole(self, state: CloneState) -> bool:
        return bool(state.revision) and not state.changing_since and self.files.is_dir()

    def is_lacking(self, state: CloneState) -> bool:
        return not self.is_whole(state) or self.is_behind(state)
