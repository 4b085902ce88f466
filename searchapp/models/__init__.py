from searchapp.models.collection import RemovedRestriction, SourceCollection
from searchapp.models.firing import Firing
from searchapp.models.history import Door, NoteChange
from searchapp.models.identity import Identity
from searchapp.models.note import FleetNote, NoteCounter, Ownership
from searchapp.models.reference import Reference
from searchapp.models.submission import Submission
from searchapp.models.sync import SyncRun
from searchapp.models.synonyms import SynonymGroup
from searchapp.models.token import Token
from searchapp.models.web import Throttle, WebProvider

__all__ = [
    "Door",
    "Firing",
    "FleetNote",
    "Identity",
    "NoteChange",
    "NoteCounter",
    "Ownership",
    "Reference",
    "RemovedRestriction",
    "SourceCollection",
    "Submission",
    "SyncRun",
    "SynonymGroup",
    "Throttle",
    "Token",
    "WebProvider",
]
