"""`python -m searchapp.formats FORMAT SECONDS MEMORY UNPACKED [ocr] < FILE` reads a document.

It prints one line of JSON about the text, and then the text.
"""

import json
import os
import resource
import signal
import sys
from contextlib import suppress

from searchapp.formats.extract import Extract, NotExtracted, Outcome
from searchapp.formats.registry import FORMATS


def main(name: str, seconds: int, memory: int, unpacked: int, *, may_run_ocr: bool) -> Outcome:
    # The kernel ends the process, even inside a library and after its parent has gone.
    signal.alarm(seconds)
    os.nice(15 if may_run_ocr else 5)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS refuses this limit.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    extract = Extract(unpacked, seconds, ocr="now" if may_run_ocr else "later")
    try:
        extract.read(next(each for each in FORMATS if each.name == name), sys.stdin.buffer)
        text = "".join(f"{line}\n" for line in extract.lines).encode(errors="replace")
    except NotExtracted as failure:
        print(failure.pages)
        return failure.outcome
    except MemoryError:
        return Outcome.TOO_LARGE
    except (ImportError, KeyboardInterrupt):
        raise
    # A panic in a library's Rust is no Exception.
    except BaseException:
        return Outcome.DAMAGED
    if len(text) > unpacked:
        return Outcome.TOO_LARGE
    if not any(extract.lines):
        is_damaged = any(reason == "damaged" for reason, _ in extract.unread)
        return Outcome.DAMAGED if is_damaged else Outcome.NO_TEXT
    about = json.dumps({"locations": extract.locations, "unread": extract.unread})
    sys.stdout.buffer.write(about.encode() + b"\n" + text)
    sys.stdout.buffer.flush()
    return Outcome.DONE


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(int, sys.argv[2:5]), may_run_ocr=sys.argv[5:] == ["ocr"]))
