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
    NOT_EXTRACTED = "not_extracted"
    NO_TEXT = "no_text"
    ENCRYPTED = "encrypted"
    DAMAGED = "damaged"
    TOO_LARGE = "too_large"
    TOO_SLOW = "too_slow"
    OLD_WORD = "old_word"
    SPREADSHEET = "spreadsheet"
    UNSUPPORTED_DOCUMENT = "unsupported_document"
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
    Skip.NOT_EXTRACTED: "Its text has not been extracted yet. Try again in a moment.",
    Skip.NO_TEXT: "It holds no text, as a scan does not. Run it through OCR.",
    Skip.ENCRYPTED: "It is encrypted. Save a copy without the password.",
    Skip.DAMAGED: "It is damaged, or was cut short.",
    Skip.TOO_LARGE: "Extracting its text went over the limit on memory or unpacked size.",
    Skip.TOO_SLOW: "Extracting its text went over the time limit.",
    Skip.OLD_WORD: "It is in Word's old .doc format. Save it as .docx.",
    Skip.SPREADSHEET: "It is a spreadsheet. Save it as CSV.",
    Skip.UNSUPPORTED_DOCUMENT: "Only documents named .pdf or .docx are read. Save it as one.",
    Skip.UNSUPPORTED_ENCODING: "It is UTF-32, or UTF-16 with no byte order mark. Save it as UTF-8.",
    Skip.UNREADABLE: "The server is not able to read it.",
}
