"""Paths resolved as the inspected system resolves them, over any disk."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, cast

from ldscope.errors import NotRecorded
from ldscope.formats.binary import Binary, Defect
from ldscope.machine.disk import Disk, Facts, Kind, Listing
from ldscope.machine.overlay import OverlayDisk
from ldscope.machine.path_style import PathStyle
from ldscope.machine.unknowns import WILDCARD

MAX_LINKS = 40


class Node(NamedTuple):
    """What a path leads to."""

    kind: Kind
    real_path: str
    file_id: object = None
    size: int = 0
    links: tuple[str, ...] = ()
    """The targets, as written, of the links followed from the path's last part."""
    links_followed: int = 0

    @property
    def is_dangling(self) -> bool:
        return bool(self.links) and self.kind in (Kind.ABSENT, Kind.NOT_A_FOLDER)


class Files:
    def __init__(self, disk: Disk, path_style: PathStyle, cwd: str) -> None:
        self.disk = disk
        self.path_style = path_style
        self.cwd = cwd
        self._nodes: dict[str, Node] = {}
        self._remembered: dict[Hashable, Any] = {}

    def with_links(self, links: Mapping[str, str]) -> Files:
        real_links = {self.locate(link): target for link, target in links.items()}
        files = Files(
            OverlayDisk(self.disk, self.path_style, real_links), self.path_style, self.cwd
        )
        files._remembered = self._remembered
        return files

    def seen_from(self, cwd: str) -> Files:
        """The same disk, for a process with another current folder."""
        if cwd == self.cwd:
            return self
        files = Files(self.disk, self.path_style, cwd)
        files._nodes, files._remembered = self._nodes, self._remembered
        return files

    def remember(self, key: Hashable, compute: Callable[[], Facts]) -> Facts:
        """Works out something that no new link or variable can change, once."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return cast(Facts, self._remembered[key])

    def absolute(self, path: str) -> str:
        if not self.path_style.is_absolute(path):
            path = self.path_style.join(self.cwd, path)
        # Windows folds ".." before it looks at the disk; Linux follows links first.
        return self.path_style.normal(path) if self.path_style.ignores_case else path

    def node(self, path: str) -> Node:
        return self._resolve(self.absolute(path), 0)

    def _resolve(self, path: str, depth: int) -> Node:
        if path in self._nodes:
            return self._nodes[path]
        node, parts = self._nearest_folder(path)
        for position, part in enumerate(parts):
            if node.kind is not Kind.FOLDER:
                is_file = node.kind in (Kind.FILE, Kind.SPECIAL)
                rest = self.path_style.join(node.real_path, *parts[position:])
                node = Node(Kind.NOT_A_FOLDER if is_file else node.kind, rest)
                break
            if part not in ("", "."):
                node = self._step(node, part, depth)
        if node.kind is not Kind.LOOP or not depth:
            self._nodes[path] = node
        return node

    def _nearest_folder(self, path: str) -> tuple[Node, list[str]]:
        """The deepest ancestor that is known to be a folder, and the parts of the path below it."""
        separator, ancestor = self.path_style.separator, path
        while ancestor := ancestor.rpartition(separator)[0]:
            if (node := self._nodes.get(ancestor)) and node.kind is Kind.FOLDER:
                return node, path[len(ancestor) + 1 :].split(separator)
        root, parts = self.path_style.split(path)
        return Node(Kind.FOLDER, root, self.path_style.key(root)), parts

    def _step(self, folder: Node, part: str, depth: int) -> Node:
        path_style = self.path_style
        if part == "..":
            parent = self._resolve(path_style.parent(folder.real_path), depth)
            return parent._replace(links_followed=folder.links_followed)
        path = folder.real_path.rstrip(path_style.separator) + path_style.separator + part
        entry = self.disk.entry(path)
        if entry.kind is not Kind.LINK:
            return Node(entry.kind, path, entry.file_id, entry.size, (), folder.links_followed)
        if depth >= MAX_LINKS:
            return Node(Kind.LOOP, path)
        end = self._resolve(
            self.absolute(path_style.join(folder.real_path, entry.target)), depth + 1
        )
        followed = folder.links_followed + end.links_followed + 1
        links = tuple(dict.fromkeys((entry.target, *end.links)))
        if end.kind is Kind.LOOP or followed > MAX_LINKS:
            return Node(Kind.LOOP, path, links=links)
        return end._replace(links=links, links_followed=followed)

    def is_file(self, path: str) -> bool:
        return self.node(path).kind is Kind.FILE

    def is_folder(self, path: str) -> bool:
        return self.node(path).kind is Kind.FOLDER

    def real(self, path: str) -> str:
        return self.node(path).real_path

    def same(self, one: str | None, other: str | None) -> bool:
        if one is None or other is None:
            return one is other
        file_id = self.node(one).file_id
        return self.node(other).file_id == file_id if file_id else one == other

    def locate(self, path: str) -> str:
        """The path with its folder resolved and its last part left alone."""
        path = self.absolute(path)
        return self.path_style.join(
            self.real(self.path_style.parent(path)), self.path_style.name(path)
        )

    def tidy(self, path: str) -> str:
        """An absolute path without "..", to the same directory entry."""
        path = self.absolute(path)
        return self.path_style.join(
            self.tidy_folder(self.path_style.parent(path)), self.path_style.name(path)
        )

    def tidy_folder(self, folder: str) -> str:
        normal = self.path_style.normal(self.absolute(folder))
        real = self.path_style.normal(self.real(folder))
        return normal if self.real(normal) == real else real

    def listing(self, folder: str) -> Listing:
        node = self.node(folder)
        if node.kind is Kind.FOLDER:
            return self.disk.listing(node.real_path)
        return Listing(denied=node.kind is Kind.DENIED)

    def glob(self, folder: str, pattern: str) -> list[str]:
        """The existing paths below `folder` that match, part by part."""
        paths = [folder]
        for part in pattern.split("/"):
            if WILDCARD.search(part):
                paths = [match for path in paths for match in self._matching(path, part)]
            else:
                paths = [self.path_style.join(path, part) for path in paths]
        return sorted(path for path in paths if self.node(path).file_id)

    def _matching(self, folder: str, pattern: str) -> list[str]:
        join, key = self.path_style.join, self.path_style.key
        listing = self.listing(folder)
        if listing.can_answer and not listing.can_answer(pattern):
            raise NotRecorded(join(folder, pattern))
        pattern = key(pattern)
        return [join(folder, name) for name in listing.names if fnmatchcase(key(name), pattern)]

    def binary(self, path: str) -> Binary:
        node = self.node(path)
        if node.kind is Kind.FILE:
            return self.disk.binary(node.real_path)
        defects = {Kind.FOLDER: Defect.FOLDER, Kind.SPECIAL: Defect.SPECIAL}
        return Binary(0, defects.get(node.kind, Defect.UNREADABLE))

    def parsed(self, path: str, parser: Callable[[bytes], Facts]) -> Facts:
        node = self.node(path)
        return self.disk.parsed(node.real_path, parser) if node.kind is Kind.FILE else parser(b"")

    def is_writable(self, folder: str) -> bool:
        return self.is_folder(folder) and self.disk.is_writable(self.real(folder))
