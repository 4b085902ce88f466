"""The reasons for which a file or folder is not a Source."""

from enum import StrEnum


class Skip(StrEnum):
    HIDDEN = "hidden"
    EXCLUDED = "excluded"
    GITIGNORED = "gitignored"
    DATA_FOLDER = "data_folder"
    SYMLINK = "symlink"
    SPECIAL = "special"
    BINARY = "binary"
    DOCUMENT = "document"
    UNSUPPORTED_ENCODING = "unsupported_encoding"
    UNREADABLE = "unreadable"

    @property
    def detail(self) -> str:
        return _DETAILS[self]


_DETAILS = {
    Skip.HIDDEN: "Hidden files and folders are left out of this collection.",
    Skip.EXCLUDED: "It matches one of the collection's exclude patterns.",
    Skip.GITIGNORED: "It matches a .gitignore file inside the collection.",
    Skip.DATA_FOLDER: "The data folder of HLD Search is never searched.",
    Skip.SYMLINK: "Symbolic links are never followed.",
    Skip.SPECIAL: "It is not a regular file.",
    Skip.BINARY: "It is a binary file.",
    Skip.DOCUMENT: "PDF and Word files are not searched.",
    Skip.UNSUPPORTED_ENCODING: "It is UTF-32, or UTF-16 with no byte order mark. Save it as UTF-8.",
    Skip.UNREADABLE: "The server is not able to read it.",
}
