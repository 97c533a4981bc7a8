"""List a family: a path, and the files beside it or one folder down that are named as its copies."""

import os
from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from typing import NamedTuple

from streamprf.sources.files.content import File
from streamprf.sources.files.names import original_among, originals, parse_name
from streamprf.sources.files.streams import stamp_of, target_of


class _Folder(NamedTuple):
    copies: dict[str, list[str]]  # by the paths that they may be copies of
    folders: list[str]
    links: set[str]
    inodes: dict[int, str]


class Folders:
    """Each folder is listed once for the life of this object."""

    def __init__(self) -> None:
        self._listed: dict[str, _Folder] = {}

    def copies_of(self, path: str, *, deep: bool = False) -> list[str]:
        """With `deep`, also one folder down. A link has the copies of its own name, and of its target."""
        folder = os.path.dirname(path)
        below = self._list(folder).folders if deep else []
        found = [copy for each in (folder, *below) for copy in self._list(each).copies.get(path, ())]
        if path in self._list(folder).links:
            target = target_of(path)
            found += self._list(os.path.dirname(target)).copies.get(target, ())
        return found

    def with_inode(self, inode: int, beside: str) -> str | None:
        return self._list(os.path.dirname(beside)).inodes.get(inode)

    def name_of(self, path: str) -> str:
        """A link is read under its target's name, since it may soon point elsewhere."""
        return target_of(path) if path in self._list(os.path.dirname(path)).links else path

    def _list(self, folder: str) -> _Folder:
        if folder not in self._listed:
            found = self._listed[folder] = _Folder(defaultdict(list), [], set(), {})
            with (
                suppress(FileNotFoundError, NotADirectoryError, PermissionError),
                os.scandir(folder) as entries,
            ):
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        found.folders.append(entry.path)
                        continue
                    found.inodes[entry.inode()] = entry.path
                    if entry.is_symlink():
                        found.links.add(entry.path)
                    for original in originals(entry.path):
                        found.copies[original].append(entry.path)
        return self._listed[folder]


def original_of(path: str, paths: Container[str]) -> str | None:
    """The one of the paths that it is named as a copy of. That of app.log.1 need only exist."""
    if original := original_among(path, paths):
        return original
    name = parse_name(path)
    return name.base if (name.number or name.date) and os.path.isfile(name.base) else None


def files_of(
    members: Mapping[str, str | None], folders: Folders, is_input: Callable[[str], bool] = bool
) -> list[File]:
    """Those of these paths that exist, each with its original. A file with two names keeps the first."""
    found: dict[int, File] = {}
    for path, original in members.items():
        if (stamp := stamp_of(path)) and stamp.inode not in found:
            name, original = folders.name_of(path), original and folders.name_of(original)
            found[stamp.inode] = File(name, stamp, original, is_input=is_input(path))
    return list(found.values())
