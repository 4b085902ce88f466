"""Whether a host that has just started should be sent searches yet."""

import mmap
import time

from django.conf import settings

from searchapp.access.callers import OPERATOR
from searchapp.access.collections import collections_for
from searchapp.sources.index import freshness
from searchapp.sources.index.versions import sources_engine

# After this, scans are better than waiting any longer for the index.
_INDEX_DEADLINE = time.monotonic() + 600
# One byte that a server's workers share, since it is made before they fork.
_has_been_ready = mmap.mmap(-1, 1)


def why_not_ready() -> str | None:
    """A host stays ready, or adding a collection would take all hosts out of service at once."""
    if not _has_been_ready[0] and (why := _work_under_way()):
        return why
    _has_been_ready[0] = True
    return None


def _work_under_way() -> str | None:
    """What has failed is not waited for: answers name it, and are better than none."""
    collections = collections_for(OPERATOR)
    if any(c.clone and not c.clone.state().tried_at for c in collections):
        return "a collection is being cloned"
    indexed = [c for c in collections if c.use_index and not c.root_fault()]
    snapshots, tracker = freshness.snapshots_for_ranking(indexed), freshness.tracker
    is_built = len(snapshots) == len(indexed) and not any(s.is_unbuilt for s in snapshots)
    fault = sources_engine(settings.HLD_DATA_DIR).trouble or (tracker and tracker.writer.failure)
    is_overdue = time.monotonic() > _INDEX_DEADLINE
    return None if is_built or fault or is_overdue else "a collection is being indexed"
