"""Tells a file's format by its first bytes; extensions lie."""

from ldscope.formats.binary import Binary, Defect, Source


def read_binary(source: Source) -> Binary:
    magic = source.read(0, 4)
    if magic == b"\x7fELF":
        from ldscope.formats.elf.file import Elf

        return Elf(source)
    if magic.startswith(b"MZ"):
        from ldscope.formats.pe import Pe

        return Pe(source)
    return Binary(source.size, Defect.NOT_A_BINARY if magic else Defect.EMPTY)
