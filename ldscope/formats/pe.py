"""One PE file (a DLL, a .pyd or an .exe) as facts."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import pefile

from ldscope.formats.api_sets import parse_api_sets
from ldscope.formats.binary import Binary, Defect, Import, Source, decode, read_string, scan_strings

CPUS = {0x14C: "x86", 0x8664: "x86-64", 0xAA64: "aarch64", 0x1C4: "arm"}
EXPORTS, IMPORTS, RESOURCES, LOAD_CONFIG, DELAY_IMPORTS = 0, 1, 2, 10, 13
IS_DLL, IS_EXECUTABLE, IS_WRITABLE = 0x2000, 0x20000000, 0x80000000
MOST_EXPORTS = 1 << 20
JUMP = 0xE9

# pefile's default drops every import after the 8,192nd, without an error.
pefile.MAX_IMPORT_SYMBOLS = 1 << 20


class Pieces:
    """Lets pefile slice a file that is never in memory as a whole."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def __len__(self) -> int:
        return self._source.size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._source.size)
        return self._source.read(start, stop - start)


class Pe(Binary):
    format = "pe"
    linker_version: tuple[int, ...] = ()

    def __init__(self, source: Source) -> None:
        super().__init__(source.size, None)
        self._source = source
        self._pe: Any = None
        with self._tolerating_damage():
            self._pe = pe = pefile.PE(data=Pieces(source), fast_load=True)
            machine, header = pe.FILE_HEADER.Machine, pe.OPTIONAL_HEADER
            self.cpu = CPUS.get(machine, f"CPU type {machine:#x}")
            self.bits = 64 if header.Magic == 0x20B else 32
            self.is_program = not pe.FILE_HEADER.Characteristics & IS_DLL
            self.linker_version = header.MajorLinkerVersion, header.MinorLinkerVersion
            ends = (s.PointerToRawData + s.SizeOfRawData for s in pe.sections if s.SizeOfRawData)
            if len(pe.sections) < pe.FILE_HEADER.NumberOfSections:
                self.defect = Defect.CUT_IN_HEADERS
            elif max(ends, default=0) > source.size:
                self.defect = Defect.CUT_IN_SEGMENT
            elif table := self._export_table:
                self.identity = self._string(table[0]) or None

    @contextmanager
    def _tolerating_damage(self) -> Iterator[None]:
        try:
            yield
        except Exception:  # On bad input pefile raises far more than PEFormatError.
            self.defect = self.defect or Defect.MALFORMED

    def _span(self, directory: int) -> range:
        for entry in self._pe.OPTIONAL_HEADER.DATA_DIRECTORY[directory : directory + 1]:
            return range(entry.VirtualAddress, entry.VirtualAddress + entry.Size)
        return range(0)

    def _read(self, address: int, size: int) -> bytes:
        return self._source.read(self._pe.get_offset_from_rva(address), size)

    def _string(self, address: int) -> str:
        return decode(read_string(self._source, self._pe.get_offset_from_rva(address)))

    def _parsed(self, directory: int, attribute: str) -> Any:
        if not self.defect:
            with self._tolerating_damage():
                self._pe.parse_data_directories([directory])
        return getattr(self._pe, attribute, None)

    @cached_property
    def _export_table(self) -> tuple[int, ...]:
        start = self._span(EXPORTS).start
        return struct.unpack("<12x7I", self._read(start, 40)) if start else ()

    @cached_property
    def _exports(self) -> dict[str, int]:
        """Addresses by name and by "#ordinal". pefile's own reader is slow, and stops early."""
        found: dict[str, int] = {}
        if self.defect or not self._export_table:
            return found
        _, base, count, name_count, addresses_at, names_at, ordinals_at = self._export_table

        def numbers(kind: str, address: int, length: int) -> tuple[int, ...]:
            if length > MOST_EXPORTS:
                raise ValueError
            layout = struct.Struct(f"<{length}{kind}")
            return layout.unpack(self._read(address, layout.size)) if length else ()

        with self._tolerating_damage():
            addresses = numbers("I", addresses_at, count)
            found = {f"#{base + index}": at for index, at in enumerate(addresses) if at}
            indexes = numbers("H", ordinals_at, name_count)
            for name_at, index in zip(numbers("I", names_at, name_count), indexes):
                found[self._string(name_at)] = addresses[index]
        return found

    def exports(self, name: str) -> bool:
        return name in self._exports

    def exported_names(self, pattern: str) -> list[str]:
        return sorted(filter(re.compile(pattern).fullmatch, self._exports))

    def forwarded_to(self, name: str) -> Import | None:
        """An export whose address lies in the export table is the text "DLL.name"."""
        with self._tolerating_damage():
            if self._exports.get(name, -1) in self._span(EXPORTS):
                library, _, target = self._string(self._exports[name]).rpartition(".")
                return Import(target, library if "." in library else f"{library}.dll")
        return None

    def forwarders(self) -> list[Import]:
        return list(filter(None, map(self.forwarded_to, self._exports)))

    def _import_table(self, directory: int, attribute: str) -> dict[str, list[Import]]:
        table: dict[str, list[Import]] = {}
        for entry in self._parsed(directory, attribute) or ():
            library = decode(entry.dll)
            table.setdefault(library, []).extend(
                Import(f"#{i.ordinal}" if i.import_by_ordinal else self._import_name(i), library)
                for i in entry.imports
            )
        return table

    def _import_name(self, imported: Any) -> str:
        # pefile cuts long C++ names short.
        is_cut = len(imported.name) >= pefile.MAX_IMPORT_NAME_LENGTH
        return decode(read_string(self._source, imported.name_offset) if is_cut else imported.name)

    @cached_property
    def linked(self) -> dict[str, list[Import]]:
        return self._import_table(IMPORTS, "DIRECTORY_ENTRY_IMPORT")

    @cached_property
    def _delayed(self) -> dict[str, list[Import]]:
        return self._import_table(DELAY_IMPORTS, "DIRECTORY_ENTRY_DELAY_IMPORT")

    @cached_property
    def needed(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self.linked)

    def delayed(self) -> Sequence[str]:
        return tuple(self._delayed)

    def imports(self) -> Sequence[Import]:
        tables = (*self.linked.values(), *self._delayed.values())
        return [wanted for table in tables for wanted in table]

    @cached_property
    def dependent_load_flags(self) -> int:
        """Search flags that the DLL sets for its own imports."""
        span, offset = self._span(LOAD_CONFIG), 0x4E if self.bits == 64 else 0x36
        with self._tolerating_damage():
            config = self._read(span.start, offset + 2) if span.start else b""
            if int.from_bytes(config[:4], "little") >= offset + 2:
                return int.from_bytes(config[offset:], "little")
        return 0

    def stated_version(self) -> tuple[int, ...]:
        return self._stated_version

    @cached_property
    def _stated_version(self) -> tuple[int, ...]:
        for info in self._parsed(RESOURCES, "VS_FIXEDFILEINFO") or ():
            return (*divmod(info.FileVersionMS, 1 << 16), *divmod(info.FileVersionLS, 1 << 16))
        return ()

    def _sections(self) -> list[Any]:
        return [] if self.defect else list(self._pe.sections)

    @cached_property
    def api_sets(self) -> dict[str, dict[str, str]]:
        """What apisetschema.dll holds; empty for any other file."""
        for section in self._sections():
            if section.Name.rstrip(b"\0") == b".apiset":
                size = min(section.SizeOfRawData, 1 << 24)
                return parse_api_sets(self._source.read(section.PointerToRawData, size))
        return {}

    def strings(self, pattern: str) -> list[str]:
        found: set[str] = set()
        for section in self._sections():
            is_data = not section.Characteristics & (IS_EXECUTABLE | IS_WRITABLE)
            if is_data and not section.Name.startswith(b".nv"):
                start = section.PointerToRawData
                found.update(
                    scan_strings(self._source, start, start + section.SizeOfRawData, pattern)
                )
        return sorted(found)

    def _code(self, function: str) -> bytes:
        if not self.exports(function) or self.forwarded_to(function):
            return b""
        with self._tolerating_damage():
            address = self._exports[function]
            code = self._read(address, 32)
            if self.cpu.startswith("x86") and code[0] == JUMP:
                return self._read(address + 5 + struct.unpack_from("<i", code, 1)[0], 32)
            return code
        return b""
