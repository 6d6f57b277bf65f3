"""Puts stand-in libraries where the probe can load them, and takes them away again."""

from __future__ import annotations

import os
import sys
import tempfile
from contextlib import ExitStack, suppress

from ldscope.formats.elf.stand_in import RELAY_CODE, write_stand_in
from ldscope.machine.probe_steps import ProbeUnavailable, StandIn


class StandInFiles(ExitStack):
    def __init__(self, elf_machine: int) -> None:
        super().__init__()
        self.descriptors: list[int] = []
        self.paths: dict[StandIn, str] = {}
        self._machine = elf_machine
        self._folder: str | None = None

    def path(self, stand_in: StandIn) -> str:
        if self._machine not in RELAY_CODE:
            raise ProbeUnavailable("ldscope can load libraries only on x86-64 and aarch64")
        if stand_in not in self.paths:
            needed = [n if isinstance(n, str) else self.path(n) for n in stand_in.needed]
            rules = stand_in.rpath, stand_in.runpath, stand_in.skips_default_folders
            image = write_stand_in(self._machine, needed, *rules)
            self.paths[stand_in] = self._in_memory(image) or self._on_disk(image)
        return self.paths[stand_in]

    def _in_memory(self, image: bytes) -> str | None:
        """Writes nothing to disk, and works where /tmp is mounted noexec."""
        if sys.platform == "linux" and os.path.isdir("/proc/self/fd"):
            with suppress(AttributeError, OSError):
                descriptor = os.memfd_create("ldscope")
                self.callback(os.close, descriptor)
                if _may_execute(descriptor):
                    os.write(descriptor, image)
                    self.descriptors.append(descriptor)
                    return f"/proc/self/fd/{descriptor}"
        return None

    def _on_disk(self, image: bytes) -> str:
        for place in (None, "/dev/shm", "/var/tmp", os.path.expanduser("~")):
            with suppress(OSError):
                if self._folder is None:
                    folder = self.enter_context(tempfile.TemporaryDirectory(".ldscope", dir=place))
                    self._folder = folder if _may_execute(folder) else None
                if self._folder:
                    path = os.path.join(self._folder, f"stand-in-{len(self.paths)}.so")
                    with open(path, "wb") as file:
                        file.write(image)
                    return path
        raise ProbeUnavailable("no temporary folder allows code to be run from it")


def _may_execute(place: int | str) -> bool:
    return sys.platform == "linux" and not os.statvfs(place).f_flag & os.ST_NOEXEC
