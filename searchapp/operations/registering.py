"""Adding collections, for folders or repositories: one by one, or as HLD_COLLECTIONS declares."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import wait
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.text import slugify

from searchapp.collections import pulls
from searchapp.collections.collection import Collection
from searchapp.collections.files.rule import is_a_volume
from searchapp.collections.git import pulling
from searchapp.collections.git.remotes import address_of, checked_url, is_a_url, without_user
from searchapp.markup import plain_yaml
from searchapp.models import RemovedRestriction, SourceCollection
from searchapp.query.query import require_text
from searchapp.runtime.errors import InvalidInput
from searchapp.text.decoding import decode_file

_GROUP_CHARACTERS = 150
_FOR_REPOSITORIES = ("branch", "folder", "credential_variable", "ssh_key")
ORIGIN_FIELDS = ("root", "url", *_FOR_REPOSITORIES)
_TEXTS = (*ORIGIN_FIELDS, "forge", "site_url", "description")
Entry = dict[str, Any]


def checked_root(folder: str) -> str:
    """Give the root to store. Symlinks are kept, so a `current` link can be flipped later."""
    require_text("root", folder)
    root = os.path.expanduser(folder)
    if not os.path.isabs(root):
        raise InvalidInput("root", f"{folder} is not an absolute path.")
    if fault := Collection("", Path(root), data_folder=settings.HLD_DATA_DIR).root_fault():
        raise InvalidInput("root", f"{root} {fault}.")
    return os.path.normpath(root)


def checked_origin(given: dict[str, str]) -> dict[str, str]:
    """Check the fields that say where a collection's files come from, and give them to store."""
    values = {name: given.get(name) or "" for name in ORIGIN_FIELDS}
    if not values["url"] and is_a_url(values["root"]):
        values |= {"root": "", "url": values["root"]}
    if bool(values["url"]) == bool(values["root"]):
        raise InvalidInput("root", "Give either a folder, or the URL of a repository.")
    if values["root"]:
        if misplaced := [name for name in _FOR_REPOSITORIES if values[name]]:
            raise InvalidInput(misplaced[0], "This is only for a collection that has a URL.")
        return values | {"root": checked_root(values["root"])}
    names = [name for name in values["folder"].split("/") if name not in ("", ".")]
    if ".." in names or not values["folder"].isprintable():
        raise InvalidInput("folder", "It must be a folder inside the repository, with no `..`.")
    if re.search(r"[\s~^:?*\[\\]|^-|\.\.", values["branch"]) or not values["branch"].isprintable():
        raise InvalidInput("branch", "That cannot be the name of a branch or a tag.")
    # The message does not repeat it, in case the secret itself was typed.
    if values["credential_variable"] and not pulls.variables().get(values["credential_variable"]):
        why = "No such variable is set in the environment or .env. Give its name, not its value."
        raise InvalidInput("credential_variable", why)
    key = values["ssh_key"] and os.path.abspath(os.path.expanduser(values["ssh_key"]))
    if key and not (os.path.isfile(key) and os.access(key, os.R_OK)):
        raise InvalidInput("ssh_key", "No file can be read there. Give the key's path.")
    url = checked_url(without_user(values["url"]))
    return values | {"url": url, "folder": "/".join(names), "ssh_key": key}


def check_collection(collection: SourceCollection, groups: Sequence[str]) -> None:
    try:
        collection.full_clean()
    except ValidationError as error:
        field, (message, *_) = next(iter(error.message_dict.items()))
        lead = f"{collection.name!r} cannot be a name. " if field == "name" else ""
        raise InvalidInput(field, lead + message) from None
    if not all(g.isprintable() and 0 < len(g.strip()) <= _GROUP_CHARACTERS for g in groups):
        raise InvalidInput("group", f"A group's name has 1 to {_GROUP_CHARACTERS} characters.")


def try_to_clone(collection: SourceCollection, seconds: float) -> None:
    """A large clone need not be waited for: its folder is made once the remote has answered."""
    wait([pull := pulls.start_pull(collection)], seconds)
    has_answered = pulls.clone_of(collection).git_folder.exists()
    silence = "" if has_answered else "The remote does not answer."
    if error := pull.result().error if pull.done() else silence:
        raise InvalidInput("url", f"It could not be cloned: {error}")


def add_collection(
    name: str,
    place: str,
    *,
    follow_symlinks: bool = False,
    groups: Sequence[str] = (),
    **options: str,
) -> SourceCollection:
    """A repository is cloned first, so that one that cannot be had is not added."""
    given = _origin_of(place, options) | {n: options.get(n) or "" for n in ("forge", "site_url")}
    collection = SourceCollection(name=name, restricted=bool(groups), **given)
    is_mounted = bool(collection.root and is_a_volume(collection.root))
    collection.follow_symlinks = follow_symlinks or is_mounted
    if taken := SourceCollection.objects.filter(name=name).first():
        raise InvalidInput("name", f"There is already a collection {name!r}, for {taken.origin}.")
    check_collection(collection, groups)
    if not collection.url:
        return _save(collection, groups)
    clone = pulls.clone_of(collection)
    # Held until it is saved, or a server would take the clone for an unused one.
    with pulling.locked(clone, wait=True) as lock:
        if not (state := pulling.pull(clone, lock, pulls.variables())).error:
            pulling.tidy(clone)
            collection.revision = state.revision
            collection.root_commit = pulls.root_commit_of(clone)
            return _save(collection, groups)
    pulls.remove_unused_clones()
    raise InvalidInput("url", f"{collection.url} could not be cloned: {state.error}")


@transaction.atomic
def _save(collection: SourceCollection, groups: Sequence[str]) -> SourceCollection:
    """A group that is missing is made, since its first member may not have signed in yet."""
    collection.save()
    collection.groups.set(Group.objects.get_or_create(name=name.strip())[0] for name in groups)
    return collection


def register(place: str, **options: Any) -> SourceCollection:
    """Find the collection of a folder or a URL, or else add one named after it."""
    origin = _origin_of(place, {})
    root, address = origin["root"], address_of(origin["url"])
    for stored in SourceCollection.objects.all():
        known = address and address_of(stored.url)
        if address and known and known.repository == address.repository:
            return stored
        if root and stored.root and os.path.realpath(stored.root) == os.path.realpath(root):
            return stored
    last = os.path.basename(address.repository[1] if address else root)
    name, place = slugify(last.replace(".", "-"))[:64], root or origin["url"]
    advice = f"Choose a name with `hldsearch collection add NAME {place}`."
    if not name:
        raise InvalidInput("name", f"No name can be made from {place}. {advice}")
    try:
        return add_collection(name, place, **options)
    except InvalidInput as error:
        if error.parameter != "name":
            raise
        raise InvalidInput("name", f"{error} {advice}") from None


def _origin_of(place: str, options: dict[str, str]) -> dict[str, str]:
    if not place:
        raise InvalidInput("root", "The folder's path is empty.")
    place = place if is_a_url(place) else os.path.abspath(os.path.expanduser(place))
    return checked_origin(options | {"root": place})


@transaction.atomic
def apply_declared(*, dry_run: bool = False) -> list[str]:
    """Apply all of the file or nothing, and tell where the database still differs from it.

    This contacts no remote.
    """
    file, at = settings.HLD_DATA_DIR / settings.HLD_COLLECTIONS, ""
    try:
        entries = _entries(plain_yaml.load(decode_file(file.read_bytes()), plain_yaml.UniqueKeys))
        for name, entry in entries.items():
            at = f"{name}: "
            _apply(name, entry, entries)
    except (OSError, *plain_yaml.ERRORS) as error:
        at += f"{error.parameter}: " if isinstance(error, InvalidInput) else ""
        cause = " ".join(str(getattr(error, "strerror", error)).split())
        raise InvalidInput("HLD_COLLECTIONS", f"{file}: {at}{cause}") from None
    remarks = []
    for stored in SourceCollection.objects.filter(declared__isnull=False):
        groups, entry = _groups_of(stored), entries.get(stored.name, {})
        if not entry:
            remarks.append(f"{stored.name} is no longer in {file}, but stays until it is removed.")
        elif stored.restricted and not (groups and groups == set(entry["groups"])):
            readers = ", ".join(sorted(groups)) or "superusers"
            remarks.append(f"{stored.name} stays restricted to {readers}, whatever {file} says.")
    transaction.set_rollback(dry_run)
    return remarks


def _entries(document: Any) -> dict[str, Entry]:
    """`open` has to come last, so that a file which is cut short anywhere is refused."""
    shape = isinstance(document, dict) and [(key, type(value)) for key, value in document.items()]
    if shape != [("collections", dict), ("open", list)]:
        raise ValueError("It needs `collections:`, by name, and last `open:`, a list of names.")
    entries: dict[str, Entry] = {}
    for name, given in document["collections"].items():
        entry = dict(given) if isinstance(given, dict) else {}
        groups = entry.pop("groups", [])
        if not isinstance(groups, list) or bool(groups) == (name in document["open"]):
            raise InvalidInput(name, "Either give it a list of `groups`, or name it in `open`.")
        if unknown := [key for key in entry if key not in _TEXTS]:
            raise InvalidInput(name, f"There is no key {unknown[0]!r}. Use {', '.join(_TEXTS)}.")
        if not all(isinstance(value, str) for value in [*entry.values(), *groups]):
            raise InvalidInput(name, "Each value, and each group, must be a text.")
        entries[name] = {key: without_user(entry.get(key, "").strip()) for key in _TEXTS}
        entries[name]["groups"] = [group.strip() for group in groups]
    if unknown := [name for name in document["open"] if name not in list(entries)]:
        raise InvalidInput("open", f"There is no collection {unknown[0]!r} in this file.")
    return entries


def _apply(name: str, entry: Entry, entries: dict[str, Entry]) -> None:
    """Only what has changed in the file is applied, so what was done in the admin stays."""
    stored = SourceCollection.objects.filter(name=name).first()
    collection = stored or SourceCollection(name=name)
    last, groups = collection.declared or {}, set(entry["groups"])
    was_restricted = bool(stored and (stored.restricted or _groups_of(stored)))
    changed = {key: entry[key] for key in _TEXTS if entry[key] != last.get(key, "")}
    if not last or changed.keys() & ORIGIN_FIELDS:
        changed |= checked_origin(entry)
    place = collection.origin
    vars(collection).update(changed)
    if collection.origin != place:
        if stored and (was_restricted or not last):
            raise ValueError(f"It stands for {place}. Change that in the admin first.")
        _refuse_a_twin(collection, groups, entries)
        collection.revision = collection.root_commit = ""
        collection.follow_symlinks |= bool(collection.root and is_a_volume(collection.root))
    was_removed = not stored and RemovedRestriction.objects.filter(name=name).exists()
    collection.restricted = bool(groups) or was_restricted or was_removed
    # Of a collection that the admin restricted, the file's first word changes no reader.
    earlier = set(last.get("groups") or groups) if was_restricted else set()
    collection.declared = entry | {"groups": sorted(groups or earlier)}
    check_collection(collection, entry["groups"])
    collection.save()
    collection.groups.add(*(Group.objects.get_or_create(name=g)[0] for g in groups - earlier))
    if groups:
        collection.groups.remove(*Group.objects.filter(name__in=earlier - groups))


def _refuse_a_twin(new: SourceCollection, groups: set[str], entries: dict[str, Entry]) -> None:
    """A renamed entry leaves its old collection behind, whose files must gain no reader."""
    for other in SourceCollection.objects.exclude(name__in=entries):
        readers = _groups_of(other)
        is_wider = (other.restricted or readers) and not (groups and groups <= readers)
        homes = [address_of(each.url or each.root) for each in (other, new)]
        if is_wider and len({home and home.repository for home in homes}) == 1:
            raise ValueError(f"The restricted {other.name} has its files. List that one too.")


def _groups_of(collection: SourceCollection) -> set[str]:
    return set(collection.groups.values_list("name", flat=True))
