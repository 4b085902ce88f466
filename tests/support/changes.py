"""The ways in which people and their tools change a folder, and a plain scan to judge by."""

import os
import shutil
from contextlib import suppress
from itertools import count

from hypothesis import strategies as st

WORDS = ["alpha", "bravo", "delta", "gamma"]
FOLDERS = ["", "a/", "a/b/", "c/"]
_folders = st.sampled_from(FOLDERS[1:])
_files = st.builds(
    str.__add__, st.sampled_from(FOLDERS), st.sampled_from(["x.md", "y.md", "z.log"])
)
_words = st.sampled_from(WORDS)
_numbers = count()


def create(root, name, word):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(f"{word}\n")


def append(root, name, word):
    with (root / name).open("a") as file:
        file.write(f"{word}\n")


def rewrite_and_put_the_time_back(root, name, word):
    before = (root / name).stat()
    with (root / name).open("r+") as file:
        file.write(word)
    os.utime(root / name, ns=(before.st_atime_ns, before.st_mtime_ns))


def save_by_rename(root, name, word):
    draft = (root / name).with_name(".draft")
    draft.write_text(f"{word}\n")
    draft.replace(root / name)


def delete(root, name):
    (root / name).unlink()


def rename(root, name, new_name):
    (root / name).rename(root / new_name)


def delete_folder(root, folder):
    shutil.rmtree(root / folder)


def move_folder_in(root, folder, word):
    outside = _outside(root)
    create(outside, "b/x.md", word)
    outside.rename(root / folder)


def move_folder_out(root, folder):
    (root / folder).rename(_outside(root))


def ignore(root, folder, pattern):
    (root / folder / ".gitignore").write_text(pattern)


def replace_the_root(root, name, word):
    outside = _outside(root)
    shutil.copytree(root, outside)
    create(outside, name, word)
    root.rename(_outside(root))
    outside.rename(root)


def _outside(root):
    return root.with_name(f"outside-{next(_numbers)}")


CHANGES = st.one_of(
    *(
        st.tuples(st.just(change), _files, _words)
        for change in (create, append, rewrite_and_put_the_time_back, save_by_rename)
    ),
    st.tuples(st.just(create), _files, _words),
    st.tuples(st.just(delete), _files),
    st.tuples(st.just(rename), _files, _files) | st.tuples(st.just(rename), _folders, _folders),
    st.tuples(st.sampled_from([delete_folder, move_folder_out]), _folders),
    st.tuples(st.just(move_folder_in), _folders, _words),
    st.tuples(st.just(ignore), st.sampled_from(FOLDERS), st.sampled_from(["", "*.log", "b/"])),
    st.tuples(st.just(replace_the_root), _files, _words),
)


def apply(root, change):
    """A change to what does not exist does nothing."""
    with suppress(OSError):
        change[0](root, *change[1:])


def plain_scan(root, word):
    """List each (path, line number) that holds a word. It knows only the patterns of `ignore`."""
    found = []

    def visit(folder, patterns):
        with suppress(FileNotFoundError):
            patterns = {*patterns, (folder / ".gitignore").read_text()}
        for path in sorted(folder.iterdir()):
            if path.is_dir():
                if f"{path.name}/" not in patterns:
                    visit(path, patterns)
            elif not path.name.startswith(".") and f"*{path.suffix}" not in patterns:
                lines = enumerate(path.read_text().splitlines(), 1)
                found.extend((str(path.relative_to(root)), n) for n, line in lines if word in line)

    visit(root, set())
    return found
