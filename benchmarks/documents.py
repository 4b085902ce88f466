"""How fast the text of a folder's PDF and Word files is extracted."""

import argparse
import time
from pathlib import Path

import pypdfium2

from benchmarks.harness import installation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    with installation() as site:
        site.run("collection", "add", "corpus", corpus)
        # Listing extracts whatever is new, so the second run times everything but that.
        seconds = []
        for _ in range(2):
            started = time.perf_counter()
            listed = site.run("files", "*.pdf", "*.docx").splitlines()
            seconds.append(time.perf_counter() - started)
        pages = sum(_pages(corpus / name.removeprefix("corpus/")) for name in listed)
    taken = seconds[0] - seconds[1]
    print(f"{len(listed):,} documents with {pages:,} PDF pages in {taken:.1f} s")
    print(f"{pages / taken:,.0f} pages a second")


def _pages(path: Path) -> int:
    return len(pypdfium2.PdfDocument(path)) if path.suffix == ".pdf" else 0


if __name__ == "__main__":
    main()
