from searchapp.models.collection import SourceCollection
from searchapp.models.note import FleetNote, NoteCounter
from searchapp.models.token import Token
from searchapp.models.web import Throttle, WebProvider

__all__ = ["FleetNote", "NoteCounter", "SourceCollection", "Throttle", "Token", "WebProvider"]
